"""Prints the microseconds that OpenCV takes on one core for each task of main.go. Arguments: image, rounds, seconds a round.

Where it has a choice, OpenCV gets the faster way: grey pixels are given, keypoints are made beforehand,
SIFT builds the least scale space that it allows, and neither roots nor shares are taken.
"""
import json
import sys
import time
from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

path, rounds, seconds = sys.argv[1], int(sys.argv[2]), float(sys.argv[3])
cv2.setNumThreads(1)
file = np.fromfile(path, np.uint8)
colour, grey = cv2.imdecode(file, cv2.IMREAD_COLOR), cv2.imdecode(file, cv2.IMREAD_GRAYSCALE)


def shrunk(size: tuple[int, int], interpolation: int) -> np.ndarray:
    return grey if grey.shape[::-1] == size else cv2.resize(grey, size, interpolation=interpolation)


def dense_sift() -> Callable[[], object]:
    """Patches of 16 pixels, 6 apart, on 5 levels from at most 90,000 pixels. A cell is 1.5 times a keypoint's size."""
    sift, scale = cv2.SIFT_create(nOctaveLayers=1), min(1, (90_000 / grey.size) ** 0.5)
    sizes = [(round(grey.shape[1] * scale / 2 ** (i / 2)), round(grey.shape[0] * scale / 2 ** (i / 2))) for i in range(5)]
    grids = [[cv2.KeyPoint(x, y, 4 / 1.5, 0) for y in range(8, h - 7, 6) for x in range(8, w - 7, 6)] for w, h in sizes]
    return lambda: [sift.compute(shrunk(size, cv2.INTER_LINEAR), grid) for size, grid in zip(sizes, grids, strict=True)]


def hog(side: int, interpolation: int) -> Callable[[], object]:
    descriptor = cv2.HOGDescriptor((side, side), (16, 16), (8, 8), (8, 8), 9)
    return lambda: descriptor.compute(shrunk((side, side), interpolation))


def microseconds(run: Callable[[], object]) -> float:
    times = []
    for _ in range(rounds):
        calls, start = 0, time.perf_counter()
        while calls == 0 or time.perf_counter() - start < seconds:
            run()
            calls += 1
        times.append(1e6 * (time.perf_counter() - start) / calls)
    return min(times)


phash = cv2.img_hash.PHash_create()
tasks: dict[str, Callable[[], object]] = {
    "dense SIFT": dense_sift(),
    "HOG 64×64": hog(64, cv2.INTER_AREA),
    "HOG 64×64, aliased": hog(64, cv2.INTER_LINEAR),
    "HOG 256×256": hog(256, cv2.INTER_AREA),
    "HOG 256×256, aliased": hog(256, cv2.INTER_LINEAR),
    "RGB histogram": partial(cv2.calcHist, [colour], [0, 1, 2], None, [8, 8, 8], [0, 256] * 3),
    "HSV histogram": lambda: cv2.calcHist([cv2.cvtColor(colour, cv2.COLOR_BGR2HSV)], [0, 1, 2], None, [16, 4, 4], [0, 180, 0, 256, 0, 256]),
    "perceptual hash": lambda: phash.compute(shrunk((32, 32), cv2.INTER_AREA)),
    "perceptual hash, aliased": partial(phash.compute, grey),
    "decoding": partial(cv2.imdecode, file, cv2.IMREAD_ANYCOLOR),
}
print(json.dumps({name: microseconds(run) for name, run in tasks.items()}))
