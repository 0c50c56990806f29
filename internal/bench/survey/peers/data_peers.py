"""The peers of data_feature.go, data_metrics.go and data_files.go."""
import os
import pickle
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

import faiss
import numpy as np
from scipy import ndimage, sparse
from sklearn import calibration, cluster, datasets, decomposition, metrics, pipeline, preprocessing, svm

from case import Case, Peer, peers_of

SKLEARN, INTELEX = "scikit-learn", "scikit-learn-intelex"


def variant(c: Case) -> str:
    return c.name.split("/", 1)[1]


@peers_of("feature/PCA/fit/.*")
def pca_fit(c: Case) -> Iterator[Peer]:
    from sklearnex.decomposition import PCA

    x, keep = c.x, c.components or c.share or None

    def held(fit: Any) -> float:
        return float(fit.explained_variance_ratio_.sum())

    yield Peer(SKLEARN, lambda: decomposition.PCA(keep, random_state=0).fit(x), held)
    if sparse.issparse(x) or x.shape[1] > 1000:
        return  # the others take seconds
    yield Peer(INTELEX, lambda: PCA(keep, random_state=0).fit(x), held)

    def train() -> Any:
        matrix = faiss.PCAMatrix(x.shape[1], c.components or min(x.shape))
        matrix.max_points_per_d = len(x)  # or it takes a sample
        matrix.train(x)
        return matrix

    def held_by_faiss(matrix: Any) -> float:
        values = faiss.vector_to_array(matrix.eigenvalues)
        return float(values[: matrix.d_out].sum() / values.sum())

    if not c.share:
        yield Peer("FAISS PCAMatrix", train, held_by_faiss)


@peers_of("feature/KMeans/fit/.*")
def kmeans_fit(c: Case) -> Iterator[Peer]:
    """FAISS is left out: it does another job, a fixed number of moves on a sample from a random start."""
    from sklearnex.cluster import KMeans

    x, k = c.x, c.k
    if c.size != "tenfold" or sparse.issparse(x):
        yield Peer(SKLEARN, lambda: cluster.KMeans(k, random_state=0).fit(x), lambda fit: fit.inertia_)
    if not sparse.issparse(x):
        yield Peer(INTELEX, lambda: KMeans(k, random_state=0).fit(x), lambda fit: fit.inertia_)


@peers_of("feature/KMeans/assign/.*")
def assign(c: Case) -> Iterator[Peer]:
    x, index = c.x, faiss.IndexFlatL2(c.x.shape[1])
    index.add(c.centres)
    yield Peer("FAISS Flat", lambda: index.search(x, 1))
    fit = cluster.KMeans(len(c.centres), init=c.centres, max_iter=1).fit(c.centres)
    yield Peer(SKLEARN, lambda: fit.predict(x))


@peers_of("feature/(Standard|MinMax|UnitLength)/.*|feature/(PCA|KMeans)/transform/.*")
def steps(c: Case) -> Iterator[Peer]:
    x, dense = c.x, not sparse.issparse(c.x)
    _, name, operation, _ = c.name.split("/")
    step = {
        "Standard": preprocessing.StandardScaler(with_mean=dense),
        "MinMax": preprocessing.MinMaxScaler(),
        "UnitLength": preprocessing.Normalizer("l2" if dense else "l1"),
        "PCA": decomposition.PCA(32, whiten=dense),
        "KMeans": cluster.KMeans(64 if dense else 32),
    }[name].fit(x[:100])
    run = getattr(step, operation)
    yield Peer(SKLEARN, lambda: run(x))


@peers_of("feature/Power/.*")
def power(c: Case) -> Iterator[Peer]:
    x, exponent = c.x, 0.5 if c.name.endswith("root") else 0.3
    yield Peer("NumPy", lambda: np.copysign(np.abs(x) ** exponent, x))


@peers_of("feature/Pipeline/predict/.*")
def predict(c: Case) -> Iterator[Peer]:
    model = pipeline.make_pipeline(preprocessing.StandardScaler(), decomposition.PCA(32), preprocessing.Normalizer(), svm.LinearSVC())
    model.fit(c.x, c.y)
    x = c.test_x
    yield Peer(SKLEARN, lambda: model.decision_function(x))


@peers_of("metrics/(AP|AUC|PRCurve|ROCCurve|ReliabilityCurve|MAP|LogLoss|Brier|NDCG|R2)")
def of_scores(c: Case) -> Iterator[Peer]:
    truth, scores = c.truth, c.scores
    measure = {
        "AP": metrics.average_precision_score,
        "AUC": metrics.roc_auc_score,
        "PRCurve": metrics.precision_recall_curve,
        "ROCCurve": lambda y, s: metrics.roc_curve(y, s, drop_intermediate=False),
        "ReliabilityCurve": lambda y, s: calibration.calibration_curve(y, s, n_bins=10),
        "MAP": metrics.average_precision_score,
        "LogLoss": metrics.log_loss,
        "Brier": metrics.brier_score_loss,
        "NDCG": lambda y, s: metrics.ndcg_score(y[None], s[None], k=10),
        "R2": metrics.r2_score,
    }[variant(c)]
    yield Peer(SKLEARN, lambda: measure(truth, scores))


@peers_of("metrics/(Accuracy|F1|Confusion)")
def of_decisions(c: Case) -> Iterator[Peer]:
    truth, decided = c.truth, c.decided
    measure = {
        "Accuracy": metrics.accuracy_score,
        "F1": lambda y, d: metrics.f1_score(y, d, average="macro"),
        "Confusion": metrics.confusion_matrix,
    }[variant(c)]
    yield Peer(SKLEARN, lambda: measure(truth, decided))


@peers_of("metrics/PrecisionAt")
def precision_at(c: Case) -> Iterator[Peer]:
    truth, scores = c.truth, c.scores
    yield Peer("NumPy", lambda: truth[np.argpartition(scores, -10)[-10:]].mean())


@peers_of("metrics/Rank")
def rank(c: Case) -> Iterator[Peer]:
    ids, scores = c.ids, c.scores
    yield Peer("NumPy", lambda: ids[np.lexsort((ids, scores))[::-1]])


@peers_of("metrics/(PSNR|SSIM)")
def of_images(c: Case) -> Iterator[Peer]:
    truth, estimate = np.ascontiguousarray(c.truth[..., :3]), np.ascontiguousarray(c.estimate[..., :3])

    def psnr() -> Any:
        return 10 * np.log10(255**2 / np.mean(np.square(truth.astype("f4") - estimate)))

    def ssim() -> Any:
        x, y = truth / np.float32(255), estimate / np.float32(255)
        mx, my, xx, yy, xy = (ndimage.gaussian_filter(v, 1.5, radius=5, axes=(0, 1))[5:-5, 5:-5] for v in (x, y, x * x, y * y, x * y))
        squares = mx * mx + my * my
        return np.mean((2 * mx * my + 1e-4) * (2 * (xy - mx * my) + 9e-4) / ((squares + 1e-4) * (xx + yy - squares + 9e-4)))

    yield Peer("NumPy", psnr) if variant(c) == "PSNR" else Peer("SciPy", ssim)


@peers_of("dataset/read/.*")
def read(c: Case) -> Iterator[Peer]:
    path = c.path("file")
    as_features = Peer("NumPy", lambda: np.load(path).astype("f4", copy=False))
    yield {
        "read/csv": Peer("NumPy", lambda: np.loadtxt(path, "f4", delimiter=",", skiprows=1)),
        "read/libsvm": Peer(SKLEARN, lambda: datasets.load_svmlight_file(path, dtype=np.float32)),
        "read/npy/array": Peer("NumPy", lambda: np.load(path)),
        "read/idx": Peer("NumPy", lambda: np.fromfile(path, "u1", offset=12).reshape(-1, 128).astype("f4")),
        "read/fvecs": Peer("NumPy", lambda: np.fromfile(path, "f4").reshape(-1, 129)[:, 1:].copy()),
    }.get(variant(c), as_features)


@peers_of("dataset/write/.*|marginal/Save")
def write(c: Case) -> Iterator[Peer]:
    x, path = c.x, c.path("file")
    y = c.y if c.name.endswith(("csv", "libsvm")) else None
    writers: dict[str, tuple[str, Callable[[BinaryIO], Any]]] = {
        "write/csv": ("NumPy", lambda f: np.savetxt(f, np.c_[x, y], "%.9g", ",")),
        "write/libsvm": (SKLEARN, lambda f: datasets.dump_svmlight_file(x, y, f)),
        "write/npy": ("NumPy", lambda f: np.save(f, x)),
        "write/fvecs": ("NumPy", lambda f: np.insert(x.view("i4"), 0, x.shape[1], axis=1).tofile(f)),
        "Save": ("pickle", lambda f: pickle.dump(x, f, protocol=5)),
    }
    name, writer = writers[variant(c)]

    def run() -> None:
        with open(path, "wb") as f:
            writer(f)
        os.remove(path)

    yield Peer(name, run)


@peers_of("marginal/(Load|SaveFile)")
def stored(c: Case) -> Iterator[Peer]:
    x, path = c.x, c.path("pickle")

    def save() -> None:
        with open(path + ".tmp", "wb") as f:
            pickle.dump(x, f, protocol=5)
            f.flush()
            os.fsync(f)
        os.replace(path + ".tmp", path)
        folder = os.open(c.folder, os.O_RDONLY)
        os.fsync(folder)
        os.close(folder)

    def load() -> Any:
        with open(path, "rb") as f:
            return pickle.load(f)

    save()
    yield Peer("pickle", load if variant(c) == "Load" else save)


@peers_of("marginal/NewClasses")
def classes(c: Case) -> Iterator[Peer]:
    y = c.y
    yield Peer("NumPy", lambda: np.unique(y, return_inverse=True))
