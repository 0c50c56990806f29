"""Write keypoints_opencv.json: what OpenCV's SIFT finds in keypoints.png. It was run with OpenCV 5.0.0."""

import base64
import json
import math
from pathlib import Path

import cv2

here = Path(__file__).parent
keypoints, descriptors = cv2.SIFT_create().detectAndCompute(cv2.imread(str(here / "keypoints.png"), 0), None)
# OpenCV's first pixel has its centre at 0, and its doubling adds a quarter to every position.
frames = [(k.pt[0] + 0.25, k.pt[1] + 0.25, k.size / 2, math.radians(k.angle)) for k in keypoints]
reference = {
    "Keypoints": [dict(zip(["X", "Y", "Scale", "Angle"], (round(v, 2) for v in f), strict=True)) for f in frames],
    "Descriptors": base64.b64encode(descriptors.astype("uint8").tobytes()).decode(),
}
(here / "keypoints_opencv.json").write_text(json.dumps(reference) + "\n")
