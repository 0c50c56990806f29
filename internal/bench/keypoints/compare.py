"""Compare vision.SIFT and vision.Matcher with OpenCV, on one core and at OpenCV's default settings.

    go build -o keypoints ./internal/bench/keypoints
    python internal/bench/keypoints/compare.py ./keypoints small.png large.jpg

Each photograph is matched with a copy that is turned by 30 degrees, scaled by 0.7 and compressed.
A keypoint is repeated if the copy has one within 2 pixels and a factor of 1.3 in scale. A match passes
the ratio test at 0.8, on RootSIFT, and is correct within 3 pixels. The error is that of the fitted
affine map at the worst corner, in pixels. Times are milliseconds, the least of three, without decoding.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

ZOOM = 0.7
COLUMNS = ["detect", "match", "verify", "keypoints", "repeated", "correct", "precision", "error"]

Floats = NDArray[np.float64]
T = TypeVar("T")


@dataclass
class Result:
    seconds: list[float]  # to detect, match and verify
    first: Floats  # x, y and sigma, with the first pixel's centre at 0
    second: Floats
    matches: NDArray[np.int64]
    warp: Floats


def ours(program: str, method: str, path: str, copy: str) -> Result:
    r = json.loads(subprocess.check_output([program, method, path, copy], env=os.environ | {"GOMAXPROCS": "1"}))
    first, second = (np.array([(k["X"] - 0.5, k["Y"] - 0.5, k["Scale"]) for k in r[side]]) for side in ("From", "To"))
    warp = np.reshape(r["Map"], (3, 3))[:2]
    warp[:, 2] += warp[:, :2].sum(1) / 2 - 0.5
    matches = np.array([(m["From"], m["To"]) for m in r["Matches"]])
    return Result([r["Detect"], r["Match"], r["Verify"]], first, second, matches, warp)


def fastest(step: Callable[[], T]) -> tuple[float, T]:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        result = step()
        times.append(time.perf_counter() - start)
    return min(times), result


def opencv(path: str, copy: str, matcher: cv2.DescriptorMatcher) -> Result:
    sift, image = cv2.SIFT_create(), cv2.imread(path, cv2.IMREAD_GRAYSCALE)
    detect, found = fastest(lambda: sift.detectAndCompute(image, None))
    both = [found, sift.detectAndCompute(cv2.imread(copy, cv2.IMREAD_GRAYSCALE), None)]
    # Its doubling shifts every keypoint by a quarter of a pixel.
    first, second = (np.array([(k.pt[0] - 0.25, k.pt[1] - 0.25, k.size / 2) for k in keys]) for keys, _ in both)
    roots = [np.sqrt(rows / rows.sum(1, keepdims=True)) for _, rows in both]
    match, pairs = fastest(lambda: matcher.knnMatch(*roots, k=2))
    matches = np.array([(a.queryIdx, a.trainIdx) for a, b in pairs if a.distance < 0.8 * b.distance])
    ends = first[matches[:, 0], :2], second[matches[:, 1], :2]
    verify, (warp, _) = fastest(lambda: cv2.estimateAffine2D(*ends))
    return Result([detect, match, verify], first, second, matches, warp)


def score(r: Result, warp: Floats) -> list[float]:
    moved = r.first[:, :2] @ warp[:, :2].T + warp[:, 2]
    some = range(0, len(moved), 1 + len(moved) // 1000)
    repeated = 0
    for i in some:
        near = r.second[np.hypot(*(r.second[:, :2] - moved[i]).T) < 2]
        repeated += bool((abs(np.log(near[:, 2] / (ZOOM * r.first[i, 2]))) < np.log(1.3)).any())
    correct = np.hypot(*(moved[r.matches[:, 0]] - r.second[r.matches[:, 1], :2]).T) < 3
    width, height = r.first[:, :2].max(0)
    error = np.hypot(*((r.warp - warp) @ [[0, width, 0, width], [0, 0, height, height], [1, 1, 1, 1]])).max()
    return [*(1000 * s for s in r.seconds), len(moved), repeated / len(some), correct.sum(), correct.mean(), error]


def write_copy(path: str, copy: str) -> Floats:
    image = cv2.imread(path, cv2.IMREAD_GRAYSCALE)
    centre = (np.array(image.shape[::-1]) - 1) / 2
    side = int(ZOOM * np.hypot(*image.shape))
    warp = np.array(cv2.getRotationMatrix2D(tuple(centre), 30, ZOOM), dtype=np.float64)
    warp[:, 2] += side / 2 - centre
    cv2.imwrite(copy, cv2.warpAffine(image, warp, (side, side)), [cv2.IMWRITE_JPEG_QUALITY, 75])
    return warp


def main() -> None:
    program, *paths = sys.argv[1:]
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder:
        copy = os.path.join(folder, "copy.jpg")
        for path in paths:
            warp = write_copy(path, copy)
            print(f"{os.path.basename(path):24}" + "".join(f"{name:>10}" for name in COLUMNS))
            for name, result in {
                "marginal": ours(program, "exact", path, copy),
                "marginal, approximate": ours(program, "approximate", path, copy),
                f"OpenCV {cv2.__version__}, exact": opencv(path, copy, cv2.BFMatcher()),
                f"OpenCV {cv2.__version__}, FLANN": opencv(path, copy, cv2.FlannBasedMatcher()),
            }.items():
                print(f"{name:24}" + "".join(f"{value:10.5g}" for value in np.round(score(result, warp), 3)))


if __name__ == "__main__":
    main()
