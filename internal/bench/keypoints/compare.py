"""Compare vision.SIFT with OpenCV's SIFT, on one core and at OpenCV's default settings.

    go build -o keypoints ./internal/bench/keypoints
    python internal/bench/keypoints/compare.py ./keypoints photos/*.png

Each photograph is also turned by 30 degrees, scaled by 0.7 and compressed. A keypoint is
repeated if that copy has one within 2 pixels and a factor of 1.3 in scale. A match passes
the ratio test at 0.8, on RootSIFT, and is correct within 3 pixels. Times leave out decoding.
"""

import base64
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

ZOOM = 0.7


@dataclass
class Features:
    seconds: float
    points: NDArray[np.float64]  # x, y and sigma, with the first pixel's centre at 0
    descriptors: NDArray[np.float32]


def ours(program: str, path: str) -> Features:
    found = json.loads(subprocess.check_output([program, path], env=os.environ | {"GOMAXPROCS": "1"}))
    points = [(k["X"] - 0.5, k["Y"] - 0.5, k["Scale"]) for k in found["Keypoints"]]
    levels = np.frombuffer(base64.b64decode(found["Descriptors"]), np.uint8)
    return Features(found["Seconds"], np.array(points), levels.reshape(-1, 128).astype(np.float32))


def opencv(path: str) -> Features:
    image, sift, times = cv2.imread(path, cv2.IMREAD_GRAYSCALE), cv2.SIFT_create(), []
    for _ in range(3):
        start = time.perf_counter()
        keypoints, descriptors = sift.detectAndCompute(image, None)
        times.append(time.perf_counter() - start)
    # Its doubling shifts every keypoint by a quarter of a pixel.
    points = [(k.pt[0] - 0.25, k.pt[1] - 0.25, k.size / 2) for k in keypoints]
    return Features(min(times), np.array(points), np.sqrt(descriptors / descriptors.sum(1, keepdims=True)))


def score(first: Features, second: Features, warp: NDArray[np.float64]) -> list[float]:
    moved = first.points[:, :2] @ warp[:, :2].T + warp[:, 2]
    repeated = 0
    for point, sigma in zip(moved, first.points[:, 2], strict=True):
        near = second.points[np.hypot(*(second.points[:, :2] - point).T) < 2]
        repeated += bool((abs(np.log(near[:, 2] / (ZOOM * sigma))) < np.log(1.3)).any())
    pairs = cv2.BFMatcher().knnMatch(first.descriptors, second.descriptors, k=2)
    matches = [a for a, b in pairs if a.distance < 0.8 * b.distance]
    correct = sum(np.hypot(*(moved[m.queryIdx] - second.points[m.trainIdx, :2])) < 3 for m in matches)
    return [1000 * first.seconds, len(moved), repeated / len(moved), correct, correct / len(matches)]


def write_copy(path: str, copy: str) -> NDArray[np.float64]:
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
    scores: dict[str, list[list[float]]] = {"marginal": [], f"OpenCV {cv2.__version__}": []}
    with tempfile.TemporaryDirectory() as folder:
        copy = os.path.join(folder, "copy.jpg")
        for path in paths:
            warp = write_copy(path, copy)
            sides = [(ours(program, path), ours(program, copy)), (opencv(path), opencv(copy))]
            for rows, (first, second) in zip(scores.values(), sides, strict=True):
                rows.append(score(first, second, warp))
    print(f"{'mean':14}" + "".join(f"{name:>11}" for name in ["ms", "keypoints", "repeated", "correct", "precision"]))
    for name, rows in scores.items():
        print(f"{name:14}" + "".join(f"{value:11.3f}" for value in np.mean(rows, axis=0)))


if __name__ == "__main__":
    main()
