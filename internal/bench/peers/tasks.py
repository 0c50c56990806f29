"""For each task: its peers, and a measure of quality (higher is better) taken from the output alone.

A peer function yields (name, {phase: seconds}, output); a judge returns the measure as a function of an output.
"""
import functools
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import faiss
import numpy as np
import pycrfsuite
from scipy import sparse, special
from sklearn import linear_model, metrics, svm
from sklearnex import linear_model as onedal_linear, svm as onedal_svm

import frontier
from frontier import Judge, Run
from inputs import Job, load

T = TypeVar("T")

warnings.simplefilter("ignore")


def timed(run: Callable[[], T]) -> tuple[float, T]:
    """The best of up to three runs, fewer when they are long; the driver follows the same rule."""
    times = []
    while len(times) < 3 and sum(times) < 3:
        start = time.perf_counter()
        result = run()
        times.append(time.perf_counter() - start)
    return min(times), result


def search(index: faiss.Index | faiss.IndexBinary, queries: np.ndarray, job: Job) -> tuple[float, np.ndarray]:
    if job["batch"]:
        return timed(lambda: index.search(queries, job["k"])[1])
    return timed(lambda: np.vstack([index.search(q[None], job["k"])[1] for q in queries]))


def vectors(job: Job) -> tuple[np.ndarray, np.ndarray]:
    return load(job, "base"), load(job, "queries")[:job["count"]]


def judged_rows(job: Job) -> np.ndarray:
    """The queries whose answers count: all, or a random sample of the size that the job gives."""
    return np.sort(np.random.default_rng(0).permutation(job["count"])[:job.get("sample")])


def sample_judge(job: Job) -> Judge:
    """The share of returned rows that are distinct and no farther than the true k-th neighbour, given the judged answers."""
    near = true_neighbours(job["base"], job["queries"], tuple(judged_rows(job)), job["k"], job.get("metric"))
    return lambda ids: np.mean([len(np.intersect1d(row[:job["k"]], n)) for row, n in zip(ids, near, strict=True)]) / job["k"]


def recall_judge(job: Job) -> Judge:
    """The same, given the answers to all the queries."""
    recall, rows = sample_judge(job), judged_rows(job)
    return lambda ids: recall(ids[rows])


@functools.lru_cache(1)
def true_neighbours(base_path: str, queries_path: str, rows: tuple[int, ...], k: int, metric: str | None) -> list[np.ndarray]:
    base, queries = np.load(base_path), np.load(queries_path, mmap_mode="r")[list(rows)]
    if base.dtype == np.uint64:
        def distances(q: np.ndarray) -> np.ndarray:
            return np.bitwise_count(base ^ q).sum(1)
    elif metric == "ip":
        base = base.astype("f8")

        def distances(q: np.ndarray) -> np.ndarray:
            products = base @ q.astype("f8")
            return products.max() - products
    else:
        base = base.astype("f8")
        norms = (base * base).sum(1)

        def distances(q: np.ndarray) -> np.ndarray:
            q = q.astype("f8")
            return np.maximum(norms - 2 * (base @ q) + q @ q, 0)

    near = []
    for q in queries:
        d = distances(q)
        near.append(np.flatnonzero(d <= np.partition(d, k - 1)[k - 1] * (1 + 1e-5) + 1e-9))
    return near


def knn_peers(job: Job) -> Iterator[Run]:
    base, queries = vectors(job)
    d = base.shape[1]
    recipes = ["Flat"] + ([f"PCA{d},FlatL2Panorama8"] if hasattr(faiss, "IndexFlatL2Panorama") else [])
    if job["batch"]:
        faiss.cvar.distance_compute_blas_threshold = 20
    for recipe in recipes:
        index = faiss.index_factory(d, recipe)
        index.train(base)
        index.add(base)
        seconds, ids = search(index, queries, job)
        yield f"FAISS {faiss.__version__} {recipe}", {"search": seconds}, ids
    faiss.cvar.distance_compute_blas_threshold = 128_000


def hamming_peers(job: Job) -> Iterator[Run]:
    base, queries = (a.view("u1") for a in vectors(job))
    index = faiss.IndexBinaryFlat(base.shape[1] * 8)
    index.add(base)
    seconds, ids = search(index, queries, job)
    yield f"FAISS {faiss.__version__} BinaryFlat", {"search": seconds}, ids


def lsh_peers(job: Job) -> Iterator[Run]:
    """Each peer is tuned on the test queries and called in one batch, both of which favour it."""
    base, queries = vectors(job)
    recall, d = recall_judge(job), base.shape[1]

    def tuned(name: str, index: faiss.Index, widen: Callable[[int], None], widths: list[int]) -> Run:
        faiss.omp_set_num_threads(2)
        start = time.perf_counter()
        index.train(base[:100_000])
        index.add(base)
        build = time.perf_counter() - start
        for width in widths:
            widen(width)
            if recall(index.search(queries, job["k"])[1]) >= job["recall"]:
                break
        faiss.omp_set_num_threads(1)
        seconds, ids = timed(lambda: index.search(queries, job["k"])[1])
        return f"FAISS {faiss.__version__} {name} ({width})", {"search": seconds, "build": build}, ids

    widths = sorted({round(1.25**i) for i in range(4, 34)})
    for bits in (256, 512, 1024):
        index = faiss.IndexRefineFlat(faiss.IndexLSH(d, bits, True, True))
        yield tuned(f"LSH{bits}+refine", index, lambda w: setattr(index, "k_factor", w), widths)
    graph = faiss.IndexHNSWFlat(d, 16)
    graph.hnsw.efConstruction = 100
    yield tuned("HNSW16", graph, lambda w: setattr(graph.hnsw, "efSearch", w), [w for w in widths if w >= job["k"]])


def frontier_peers(job: Job) -> Iterator[Run]:
    return frontier.peers(job, vectors(job)[1], recall_judge(job), timed)


def join_peers(job: Job) -> Iterator[Run]:
    queries = load(job, "queries")
    yield frontier.batch_peer(job, queries, queries[judged_rows(job)], sample_judge(job), timed)


def svm_peers(job: Job) -> Iterator[Run]:
    x, y, test = (load(job, f) for f in ("x", "y", "test_x"))
    runs = [("oneDAL", onedal_svm.SVC, x, test), ("LIBSVM", svm.SVC, x, test)]
    if sparse.issparse(x):
        runs.append(("oneDAL dense", onedal_svm.SVC, x.toarray().astype("f4"), test.toarray().astype("f4")))
    for name, make, x, test in runs:
        train, model = timed(lambda: make(C=job["c"], gamma=job["gamma"], cache_size=2000).fit(x, y))
        predict, labels = timed(lambda: model.predict(test))
        yield name, {"train": train, "predict": predict}, labels


def svm_judge(job: Job) -> Judge:
    truth = load(job, "test_y")
    return lambda labels: np.mean(labels.reshape(truth.shape) == truth)


def linear_peers(job: Job) -> Iterator[Run]:
    x, y, c = load(job, "x"), load(job, "y"), job["c"]
    if job["loss"] == "squared-hinge":
        makers = {f"LIBLINEAR dual={dual}": lambda dual=dual: svm.LinearSVC(C=c, dual=dual) for dual in (True, False)}
    else:
        makers = {f"scikit-learn {s}": lambda s=s: linear_model.LogisticRegression(C=c, solver=s, max_iter=5000)
                  for s in ("lbfgs", "newton-cg")}
        makers["oneDAL"] = lambda: onedal_linear.LogisticRegression(C=c, max_iter=5000)
    for name, make in makers.items():
        with ThreadPoolExecutor(job["threads"]) as pool:
            seconds, models = timed(lambda: list(pool.map(lambda tag: make().fit(x, tag), y.T)) if y.ndim == 2 else [make().fit(x, y)])
        yield name, {"train": seconds}, np.vstack([np.c_[m.coef_, m.intercept_] for m in models])


def linear_judge(job: Job) -> Judge:
    """Minus the log of the objective, so that a difference of 0.001 is 0.1%."""
    x, y = load(job, "x"), load(job, "y")

    def quality(weights: np.ndarray) -> float:
        w = weights.astype("f8")
        scores = x @ w[:, :-1].T + w[:, -1]
        if job["loss"] == "squared-hinge":
            loss = np.square(np.maximum(0, 1 - (2 * y - 1) * scores)).sum()
        else:
            loss = (special.logsumexp(scores, 1) - scores[np.arange(len(y)), y]).sum()
        return -np.log(np.square(w[:, :-1]).sum() / 2 + job["c"] * loss)

    return quality


def grid_map(job: Job) -> np.ndarray:
    """LIBSVM on a precomputed kernel, on every thread: 4 to 8 times faster here than a search with oneDAL."""
    x, y, folds = (load(job, f) for f in ("x", "y", "folds"))
    table = np.zeros((len(job["cs"]), len(job["gammas"]), folds.max() + 1, y.shape[1]))
    for j, gamma in enumerate(job["gammas"]):
        gram = metrics.pairwise.rbf_kernel(x.astype("f8"), gamma=gamma)
        for fold in range(table.shape[2]):
            fit, held = folds != fold, folds == fold
            a, b = gram[np.ix_(fit, fit)], gram[np.ix_(held, fit)]

            def average_precision(c: float, label: np.ndarray) -> float:
                model = svm.SVC(C=c, kernel="precomputed").fit(a, label[fit])
                return metrics.average_precision_score(label[held], model.decision_function(b))

            with ThreadPoolExecutor(job["threads"]) as pool:
                for i, c in enumerate(job["cs"]):
                    table[i, j, fold] = list(pool.map(average_precision, [c] * y.shape[1], y.T))
    return table.mean((2, 3))


def grid_peers(job: Job) -> Iterator[Run]:
    seconds, table = timed(lambda: grid_map(job))
    yield "LIBSVM, kernel precomputed", {"search": seconds}, table


def grid_judge(job: Job) -> Judge:
    """Minus the largest difference from LIBSVM's table of MAP."""
    reference = grid_map(job)
    return lambda table: -np.abs(table - reference).max()


def sequences(path: str) -> list[list[list[str]]]:
    with open(path, encoding="utf-8") as f:
        return [[line.split("\t") for line in block.split("\n")] for block in f.read().strip("\n").split("\n\n")]


def crf_peers(job: Job) -> Iterator[Run]:
    trainer, tagger = pycrfsuite.Trainer(params={"c1": 0, "c2": job["c2"]}, verbose=False), pycrfsuite.Tagger()
    for rows in sequences(job["train"]):
        trainer.append([r[1:] for r in rows], [r[0] for r in rows])
    items = [pycrfsuite.ItemSequence([r[1:] for r in rows]) for rows in sequences(job["test"])]
    with tempfile.NamedTemporaryFile() as model:
        train, _ = timed(lambda: trainer.train(model.name))
        tagger.open(model.name)
        predict, tags = timed(lambda: [tagger.tag(s) for s in items])
    yield "CRFsuite", {"train": train, "predict": predict}, np.concatenate(tags)


def crf_judge(job: Job) -> Judge:
    truth = np.array([r[0] for rows in sequences(job["test"]) for r in rows])
    return lambda tags: np.mean(tags.reshape(truth.shape) == truth)


# task: (peers, judge, the lowest acceptable quality given the job and the peers' qualities)
TASKS = {
    "knn": (knn_peers, recall_judge, lambda job, peers: 1),
    "hamming": (hamming_peers, recall_judge, lambda job, peers: 1),
    "lsh": (lsh_peers, recall_judge, lambda job, peers: job["recall"]),
    "ann": (frontier_peers, recall_judge, lambda job, peers: job["recall"]),
    "join": (join_peers, recall_judge, lambda job, peers: job["recall"]),
    "svm": (svm_peers, svm_judge, lambda job, peers: max(peers) - 0.002),
    "linear": (linear_peers, linear_judge, lambda job, peers: max(peers) - 0.002),
    "grid": (grid_peers, grid_judge, lambda job, peers: -0.002),
    "crf": (crf_peers, crf_judge, lambda job, peers: max(peers) - 0.002),
}
