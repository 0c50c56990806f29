"""Count the copies that examples/duplicates finds, with edits that Pillow makes at random strengths.

    go build -o duplicates ./examples/duplicates
    python internal/bench/keypoints/copies.py ./duplicates photos/*.jpg

It starts the server on loopback, and indexes 1,500 of the photographs. The others are the unrelated queries.
Every second query is also scaled by 0.5 to 1.2 and saved as a JPEG of quality 30 to 75. Misses and chance matches are listed.
"""

import argparse
import io
import json
import os
import random
import statistics
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

Edit = Callable[[Image.Image, random.Random], Image.Image]
PAINTS = ["white", "black", "grey", "goldenrod", "navy"]
WORDS = ["WHEN", "YOU", "SEE", "IT", "Monday", "again", "Breaking", "news", "holiday", "2019", "example.com"]


def mirrored(image: Image.Image, r: random.Random) -> Image.Image:
    return r.choice([ImageOps.mirror, ImageOps.flip])(image)


def turned(image: Image.Image, r: random.Random) -> Image.Image:
    return image.rotate(r.choice([90, 180, 270]), expand=True)


def tilted(image: Image.Image, r: random.Random) -> Image.Image:
    resample = r.choice([Image.Resampling.NEAREST, Image.Resampling.BICUBIC])
    return image.rotate(r.choice([-1, 1]) * r.uniform(2, 45), resample, expand=r.random() < 0.5, fillcolor=r.choice(PAINTS))


def keystoned(image: Image.Image, r: random.Random) -> Image.Image:
    w, h = image.size
    corners = [(x + r.uniform(-0.1, 0.1)) * side for x, side in zip([0, 0, 0, 1, 1, 1, 1, 0], [w, h] * 4, strict=True)]
    rows = [[x, y, 1, 0, 0, 0, -u * x, -u * y, u] if axis == 0 else [0, 0, 0, x, y, 1, -u * x, -u * y, u]
            for i, (x, y) in enumerate([(0, 0), (0, h), (w, h), (w, 0)]) for axis, u in enumerate(corners[2 * i:2 * i + 2])]
    system = np.array(rows)
    return image.transform(image.size, Image.Transform.PERSPECTIVE, np.linalg.solve(system[:, :8], system[:, 8]), Image.Resampling.BICUBIC)


def cropped(image: Image.Image, r: random.Random) -> Image.Image:
    w, h = (int(side * r.uniform(0.5, 0.9)) for side in image.size)
    x, y = r.randint(0, image.width - w), r.randint(0, image.height - h)
    return image.crop((x, y, x + w, y + h))


def framed(image: Image.Image, r: random.Random) -> Image.Image:
    across = int(image.width * r.uniform(0.03, 0.3))
    return ImageOps.expand(image, (across, r.choice([across, across // 3, 2 * across])), r.choice(PAINTS))


def captioned(image: Image.Image, r: random.Random) -> Image.Image:
    """Write on a bar over the picture, on a bar below it, or in outlined letters at its top and bottom."""
    bar, style = int(image.height * r.uniform(0.1, 0.3)), r.choice(["over", "below", "outlined"])
    paper, ink = r.sample(["white", "black"], 2)
    image = ImageOps.expand(image, (0, 0, 0, bar if style == "below" else 0))
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(0.6 * bar)
    if style != "outlined":
        pen.rectangle((0, image.height - bar, *image.size), paper)
    for y in [image.height - bar / 2, bar / 2][:1 + (style == "outlined")]:
        pen.text((image.width / 2, y), " ".join(r.sample(WORDS, 3)), ink, font, "mm", stroke_width=2, stroke_fill=paper)
    return image


EDITS: list[Edit] = [mirrored, turned, tilted, keystoned, cropped, framed, captioned]


def combined(image: Image.Image, r: random.Random) -> Image.Image:
    for edit in r.sample(EDITS, 2):
        image = edit(image, r)
    return image


def unedited(image: Image.Image, _: random.Random) -> Image.Image:
    return image


def copy_of(path: str, edit: Edit, compressed: bool) -> bytes:
    r, file = random.Random(f"{os.path.basename(path)} {edit.__name__}"), io.BytesIO()
    image = edit(Image.open(path).convert("RGB"), r)
    if compressed:
        ImageOps.scale(image, r.uniform(0.5, 1.2)).save(file, "JPEG", quality=r.randint(30, 75))
    else:
        image.save(file, "PNG", compress_level=1)
    return file.getvalue()


def put(url: str, number: int, path: str) -> None:
    with open(path, "rb") as file:
        urllib.request.urlopen(urllib.request.Request(f"{url}/images/{number}", file.read(), method="PUT")).close()


def search(url: str, file: bytes) -> tuple[list[int], float]:
    start = time.perf_counter()
    with urllib.request.urlopen(url + "/search", file) as answer:
        return [match["id"] for match in json.load(answer)["matches"]], time.perf_counter() - start


def report(url: str, known: list[str], unrelated: list[str], queries: int) -> None:
    for edit in [*EDITS, combined]:
        found, times = [0, 0], []
        for i, path in enumerate(known[:2 * queries]):
            ids, seconds = search(url, copy_of(path, edit, i % 2 == 1))
            found[i % 2] += i in ids
            times.append(seconds)
            if i not in ids:
                print("  missed", path)
        median = 1000 * statistics.median(times)
        print(f"{edit.__name__:10} {found[0] / queries:6.1%} found, {found[1] / queries:6.1%} once compressed, in {median:.1f} ms")
    matched = 0
    for i, path in enumerate(unrelated):
        ids, _ = search(url, copy_of(path, [unedited, combined][i // 2 % 2], i % 2 == 1))
        matched += bool(ids)
        for number in ids:
            print(" ", path, "matches", known[number])
    print(f"unrelated  {matched} of {len(unrelated)} matched, half of them after two edits")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("photographs", nargs="+")
    parser.add_argument("--indexed", type=int, default=1500)
    parser.add_argument("--queries", type=int, default=100, help="for each edit, and as many again compressed")
    args = parser.parse_args()
    paths = sorted(args.photographs)
    random.Random(0).shuffle(paths)
    known, unrelated = paths[:args.indexed], paths[args.indexed:][:5 * args.queries]
    with tempfile.TemporaryDirectory() as folder:
        command = [args.program, "-index", os.path.join(folder, "index"), "-address", "127.0.0.1:0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                assert server.stderr
                url, start = server.stderr.readline().split()[-1], time.perf_counter()
                with ThreadPoolExecutor(4) as clients:
                    list(clients.map(lambda i: put(url, i, known[i]), range(len(known))))
                print(f"indexed {len(known)} in {time.perf_counter() - start:.1f} s")
                report(url, known, unrelated, args.queries)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
