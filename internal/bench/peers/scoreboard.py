"""Runs workloads through the project's driver and through the peers, and prints the ratios."""
import argparse
import fnmatch
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import faiss
import numpy as np
from threadpoolctl import threadpool_limits

import frontier
import inputs
from inputs import Job
from tasks import TASKS

Data = Callable[[], Job]
Workload = tuple[Data, Job, list[tuple[str, str, float]]]

# The packaged FAISS has no vector code outside BLAS. Where that matters, a goal is multiplied by what
# FAISS 1.15 with AVX-512 gains over it, so that it means the same with either build.
PLAIN_FAISS = "GENERIC" in faiss.get_compile_options()

# Accuracy alone lets a cheaper model pass, so the labels must also match a peer's.
LEAST_AGREEMENT = {"svm": 0.99, "crf": 0.98}


def handicap(factor: float) -> float:
    return factor if PLAIN_FAISS else 1


def search_workloads(name: str, data: Data, single_handicap: float) -> dict[str, Workload]:
    """A workload is (data, settings, [(phase, part of the peers' names, least ratio)])."""
    one = {"k": 10, "batch": False, "threads": 1}
    return {
        f"knn-batch-{name}": (data, {"task": "knn", "k": 10, "batch": True, "count": 1000}, [("search", "", 3)]),
        f"knn-single-{name}": (data, {"task": "knn", **one, "count": 200}, [("search", "", 3 * handicap(single_handicap))]),
        f"lsh-{name}": (data, {"task": "lsh", **one, "count": 1000, "recall": 0.95},
                        [("search", "LSH", 5 * handicap(3.4)), ("search", "HNSW", 1 * handicap(1.5)), ("build", "HNSW", 3 * handicap(1.4))]),
    }


def frontier_workloads(name: str, data: Data, metric: str = "l2") -> dict[str, Workload]:
    settings = {"task": "lsh", "board": "ann", "metric": metric, "k": 10, "batch": False, "threads": 1, "count": 1000}
    return {f"ann-{name}-{percent}": (data, {**settings, "recall": percent / 100}, [("search", "", 2), ("build", "", 1)])
            for percent in (95, 99)}


def join_workload(data: Data) -> Workload:
    """Every row is a query, in one call on two cores."""
    settings = {"task": "lsh", "board": "join", "k": 10, "batch": True, "threads": 2, "recall": 0.95, "sample": 1000}
    return lambda: inputs.own_rows(data()), settings, [("search", "", 2)]


def hamming_workload(n: int, bits: int, batch: bool, ratio: float) -> Workload:
    settings = {"task": "hamming", "k": 100, "batch": batch, "threads": 2 if batch else 1, "count": 200}
    return lambda: inputs.random_codes(n, bits), settings, [("search", "", ratio)]


def svm_workload(data: Data, c: float, gamma: float) -> Workload:
    return data, {"task": "svm", "c": c, "gamma": gamma}, [("train", "", 4), ("predict", "", 2.5)]


def grid_workload(data: Data, gammas: list[float]) -> Workload:
    return data, {"task": "grid", "cs": [0.25, 1, 4, 16], "gammas": gammas}, [("search", "", 8)]


def crf_workload(data: Data) -> Workload:
    return data, {"task": "crf", "c2": 1.0}, [("train", "", 8), ("predict", "", 3)]


WORKLOADS = {
    **search_workloads("fashion", inputs.fashion_vectors, 7),
    **search_workloads("patches", inputs.patches_1m, 2.8),
    **search_workloads("word2vec", inputs.word2vec, 1.3),
    **frontier_workloads("fashion", inputs.fashion_vectors),
    **frontier_workloads("patches", inputs.patches_1m),
    **frontier_workloads("word2vec", inputs.word2vec),
    **frontier_workloads("products", inputs.weighted_words, "ip"),
    "join-fashion": join_workload(inputs.fashion_vectors),
    "join-patches": join_workload(inputs.patches_1m),
    "join-word2vec": join_workload(inputs.word2vec),
    "hamming-64": hamming_workload(1_000_000, 64, False, 4 * handicap(3.4)),
    "hamming-256": hamming_workload(250_000, 256, False, 2 * handicap(4.8)),
    "hamming-256-batch": hamming_workload(1_000_000, 256, True, 5 * handicap(5.7)),
    "svm-fashion": svm_workload(lambda: inputs.fashion_classes(20_000), 10, 0.02),
    "svm-a9a": svm_workload(inputs.a9a, 1, 0.05),
    "svm-letter": svm_workload(inputs.letter, 10, 0.03),
    "linear-fashion": (lambda: inputs.fashion_classes(60_000), {"task": "linear", "loss": "logistic", "c": 0.1}, [("train", "", 8)]),
    "linear-mfeat": (inputs.mfeat_pixels, {"task": "linear", "loss": "logistic", "c": 0.1}, [("train", "", 3)]),
    "linear-reuters": (inputs.reuters, {"task": "linear", "loss": "squared-hinge", "c": 1}, [("train", "", 3)]),
    "grid-scene": grid_workload(inputs.scene, [0.02, 0.05, 0.1, 0.2]),
    "grid-fashion": grid_workload(lambda: inputs.fashion_concepts(4000), [0.005, 0.01, 0.02, 0.04]),
    "crf-conll2000": crf_workload(inputs.conll2000),
    "crf-ocr": crf_workload(inputs.ocr),
}


def run_driver(driver: str, job: Job) -> tuple[dict[str, float], np.ndarray]:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "out.txt" if job["task"] == "crf" else "out.npy")
        Path(folder, "job.json").write_text(json.dumps({**{k: v for k, v in job.items() if k != "test_y"}, "out": str(out)}))
        done = subprocess.run([driver, f"{folder}/job.json"], stdout=subprocess.PIPE, check=True, timeout=1800,
                              env={**os.environ, "GOMAXPROCS": str(job["threads"])})
        return json.loads(done.stdout), np.array(out.read_text().split()) if job["task"] == "crf" else np.load(out)


def shortfalls(name: str, workload: Workload, driver: str | None) -> list[str]:
    data, settings, goals = workload
    job = {"threads": 2, **data(), **settings}
    run_peers, judge, floor = TASKS[job.get("board", job["task"])]

    def show(who: str, seconds: dict[str, float], quality: float) -> None:
        print(f"  {who:42} quality {quality:9.5f}  " + "  ".join(f"{p} {s:.4g} s" for p, s in seconds.items()), flush=True)

    print(name, flush=True)
    if job.get("board") == "ann" and frontier.MISSING or job.get("board") in ("ann", "join") and PLAIN_FAISS:
        print("  weaker peers than the goal is set against: see docs/performance.md")
    if driver:
        try:
            ours, output = run_driver(driver, job)
            ours = {phase: float(ours[phase]) for phase, _, _ in goals} | {p: float(s) for p, s in ours.items()}
            if not all(0 < s < np.inf for s in ours.values()):
                raise ValueError(f"seconds {ours}")
        except (subprocess.SubprocessError, OSError, EOFError, ValueError, KeyError, TypeError) as error:
            return [f"{name} did not run: {error!r}"]
    quality = judge(job)
    faiss.omp_set_num_threads(job["threads"])
    with threadpool_limits(job["threads"], "blas"):
        runs = list(run_peers(job))
    peers = [(who, seconds, quality(result)) for who, seconds, result in runs]
    for peer in peers:
        show(*peer)
    if not driver:
        return []
    reference = runs[0][2]
    if output.shape != reference.shape:
        return [f"{name} answer has shape {output.shape}, not {reference.shape}"]
    show("this project", ours, quality(output))
    least = floor(job, [q for _, _, q in peers])
    short = [] if quality(output) >= least else [f"{name} quality {quality(output):.4f} < {least:.4f}"]
    if job["task"] in LEAST_AGREEMENT and (same := np.mean(output == reference)) < LEAST_AGREEMENT[job["task"]]:
        short.append(f"{name} agrees with {runs[0][0]} on only {same:.4f} of the labels")
    for phase, among, goal in goals:
        rivals = [p for p in peers if among in p[0]]
        rivals = [p for p in rivals if p[2] >= least] or rivals
        best, who = min((seconds[phase], who) for who, seconds, _ in rivals)
        print(f"  {phase}: {best / ours[phase]:.2f}x {who} (goal {goal:g}x)")
        if best / ours[phase] < goal:
            short.append(f"{name} {phase} {best / ours[phase]:.1f}x < {goal:g}x")
    return short


def main(workloads: dict[str, Workload]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="+", help="names, or patterns such as 'knn-*', out of: " + ", ".join(workloads))
    parser.add_argument("--peers-only", action="store_true")
    parser.add_argument("--job", action="store_true", help="print each job, to profile the driver alone")
    parser.add_argument("--driver", help="a built driver (default: build ./internal/bench)")
    args = parser.parse_args()
    chosen = {n: w for n, w in workloads.items() if any(fnmatch.fnmatch(n, p) for p in args.patterns)}
    if not all(fnmatch.filter(workloads, p) for p in args.patterns):
        parser.error("no such workload")
    if args.job:
        for data, settings, _ in chosen.values():
            print(json.dumps({"threads": 2, **data(), **settings, "out": "out.txt" if settings["task"] == "crf" else "out.npy"}))
        return
    with tempfile.TemporaryDirectory() as folder:
        driver = None if args.peers_only else args.driver or f"{folder}/driver"
        if driver and not args.driver and subprocess.run(["go", "build", "-o", driver, "./internal/bench"]).returncode:
            sys.exit("./internal/bench does not build")
        short = [s for name, w in chosen.items() for s in shortfalls(name, w, driver)]
    if driver:
        print("short: " + "; ".join(short) if short else "every goal is met")
    sys.exit(bool(short))


if __name__ == "__main__":
    main(WORKLOADS)
