"""Writes the images of this folder with Pillow, as an independent encoder of formats that Go cannot write.

Upright, each is 48×32 and has quadrants of red, green, blue and grey; in the alpha images the last is clear.
"""
from PIL import Image

picture = Image.new("RGBA", (48, 32))
for i, colour in enumerate([(240, 20, 20, 255), (20, 200, 20, 255), (10, 10, 230, 255), (30, 30, 30, 0)]):
    picture.paste(colour, (i % 2 * 24, i // 2 * 16, i % 2 * 24 + 24, i // 2 * 16 + 16))
opaque = picture.convert("RGB")
turned, exif = opaque.transpose(Image.Transpose.ROTATE_90), Image.Exif()
exif[0x0112] = 6

opaque.convert("CMYK").save("cmyk.jpg", quality=95)
opaque.save("progressive.jpg", quality=95, progressive=True)
opaque.save("lossy.webp", quality=95)
opaque.quantize(4).save("palette.bmp")
picture.save("alpha-lossy.webp", quality=95)
picture.save("alpha-lossless.webp", lossless=True)
picture.save("alpha.png")
picture.save("alpha.gif")
for name in ("turned.jpg", "turned.png", "turned.webp"):
    turned.save(name, exif=exif, quality=95)
turned.save("turned.tif", exif=exif, compression="tiff_adobe_deflate")
opaque.save("animated.webp", save_all=True, append_images=[opaque.rotate(180)])
opaque.save("restarts.jpg", progressive=True, restart_marker_rows=1)

# These are black, but for a white first quadrant.
bilevel = Image.new("1", picture.size)
bilevel.paste(255, (0, 0, 24, 16))
for group in (3, 4):
    for photometric in (0, 1):
        bilevel.save(f"fax{group}-{photometric}.tif", compression=f"group{group}", tiffinfo={262: photometric})
bilevel.save("fax-2d.tif", compression="group3", tiffinfo={292: 1})
bilevel.save("reversed.tif", compression="packbits", tiffinfo={266: 2})
opaque.save("planar.tif", compression="tiff_adobe_deflate", tiffinfo={284: 2})
