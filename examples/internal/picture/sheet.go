package picture

import (
	"image"
	"image/color"

	"golang.org/x/image/draw"
	"golang.org/x/image/font"
	"golang.org/x/image/math/fixed"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
)

// Sizes on a sheet, in pixels.
const (
	tileSide    = 84
	frameWidth  = 3
	captionSize = 13
	cellWidth   = tileSide + 14
	cellHeight  = tileSide + 30
	sheetMargin = 20
	sheetTop    = 48
	queryGap    = 22
)

var (
	matchColour = color.RGBA{0, 140, 125, 255}
	missColour  = color.RGBA{225, 85, 0, 255}
)

// A Tile is one image of a sheet.
type Tile struct {
	Image   image.Image
	Caption string
	Match   bool // it is what its query should find
}

// Thumbnail returns img, or a copy with no more pixels than a tile of a sheet can use.
func Thumbnail(img image.Image) image.Image {
	const side = 4 * tileSide // so that a pixel of the tile is still a mean of many
	size := img.Bounds().Size()
	longer := max(size.X, size.Y)
	if longer <= side {
		return img
	}
	small := image.NewRGBA(image.Rect(0, 0, max(size.X*side/longer, 1), max(size.Y*side/longer, 1)))
	draw.ApproxBiLinear.Scale(small, small.Rect, img, img.Bounds(), draw.Src, nil)
	return small
}

// Sheet draws each row's first tile, a query, beside the others, its neighbours.
// The heading names the two colours: that of a match, and that of the rest.
func Sheet(rows [][]Tile, match, miss string) image.Image {
	columns := 6 // room for the heading
	for _, row := range rows {
		columns = max(columns, len(row))
	}
	sheet := image.NewRGBA(image.Rect(0, 0, 2*sheetMargin+queryGap+(columns-1)*cellWidth+tileSide, sheetTop+len(rows)*cellHeight+4))
	fill(sheet, sheet.Rect, color.White)
	write(sheet, sheetMargin, 30, 16, color.Black, "Query")
	x := write(sheet, sheetMargin+cellWidth+queryGap, 30, 16, color.Black, "Nearest first:  ")
	x = write(sheet, x, 30, 16, matchColour, match+"   ")
	write(sheet, x, 30, 16, missColour, miss)

	for i, row := range rows {
		for j, tile := range row {
			corner := image.Pt(sheetMargin+j*cellWidth+min(j, 1)*queryGap, sheetTop+i*cellHeight)
			var colour color.Color = missColour
			if j == 0 {
				colour = color.Black
			} else if tile.Match {
				colour = matchColour
			}
			drawTile(sheet, corner, tile, colour)
		}
	}
	return sheet
}

func drawTile(sheet draw.Image, corner image.Point, tile Tile, colour color.Color) {
	box := image.Rect(0, 0, tileSide, tileSide).Add(corner)
	fill(sheet, box.Inset(-frameWidth), colour)
	fill(sheet, box, color.White)
	size := tile.Image.Bounds().Size()
	size = size.Mul(tileSide).Div(max(size.X, size.Y))
	fitted := image.Rectangle{Max: size}.Add(corner).Add(box.Size().Sub(size).Div(2))
	draw.CatmullRom.Scale(sheet, fitted, tile.Image, tile.Image.Bounds(), draw.Over, nil)
	write(sheet, box.Min.X, box.Max.Y+frameWidth+captionSize+1, captionSize, colour, shorten(tile.Caption, captionSize, tileSide))
}

func fill(sheet draw.Image, box image.Rectangle, colour color.Color) {
	draw.Draw(sheet, box, image.NewUniform(colour), image.Point{}, draw.Src)
}

// write draws s from (x, y) on its baseline, and returns the x at which it ends.
func write(sheet draw.Image, x, y int, size vg.Length, colour color.Color, s string) int {
	face := plot.DefaultTextHandler.Cache().Lookup(sans(size), size)
	pen := font.Drawer{Dst: sheet, Src: image.NewUniform(colour), Face: face.FontFace(72), Dot: fixed.P(x, y)}
	pen.DrawString(s)
	return pen.Dot.X.Round()
}
