"""Times the peers of each case that is named on standard input, and answers with the fastest."""
import importlib
import json
import os
import re
import sys
import time
import traceback
import warnings
from pathlib import Path
from typing import Any

from case import MAKERS, Case, Peer

# The rule of measure.go, in seconds.
LEAST_SAMPLE, LEAST_SPENT, MOST_SPENT, LEAST_COUNT = 0.001, 0.06, 0.6, 3
# OpenBLAS's threads spin for a while after their last call.
SETTLING = 0.04


def best_time(peer: Peer) -> tuple[float, Any]:
    samples, spent, repeats = [], 0.0, 1
    while spent < LEAST_SPENT or (len(samples) < LEAST_COUNT and spent < MOST_SPENT):
        start = time.perf_counter()
        for _ in range(repeats):
            answer = peer.run()
        sample = time.perf_counter() - start
        samples.append(sample / repeats)
        spent += sample
        if sample < LEAST_SAMPLE:
            repeats *= 4
    return min(samples), answer


def fastest(case: Case) -> dict[str, Any]:
    best: dict[str, Any] = {}
    for make in (make for pattern, make in MAKERS if re.fullmatch(pattern, case.name)):
        for peer in make(case):
            seconds, answer = best_time(peer)
            if not best or seconds < best["seconds"]:
                best = {"name": peer.name, "seconds": seconds, "quality": peer.quality and float(peer.quality(answer))}
            time.sleep(SETTLING)
    return best


def main() -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # some peers print
    for area in sorted(Path(__file__).parent.glob("*_peers.py")):
        importlib.import_module(area.stem)
    warnings.simplefilter("ignore")
    print("{}", file=answers, flush=True)
    for line in sys.stdin:
        try:
            answer = json.dumps(fastest(Case(**json.loads(line))), allow_nan=False)
        except Exception:
            answer = json.dumps({"error": traceback.format_exc()})
        print(answer, file=answers, flush=True)


if __name__ == "__main__":
    main()
