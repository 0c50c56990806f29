"""Turns the data sets into the files that a job names. Each is made once and kept."""
import functools
import gzip
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from scipy import ndimage, sparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

Job = dict[str, Any]  # as the driver reads it
Matrix = np.ndarray | sparse.csr_matrix
Made = dict[str, Matrix | str]

DATA = Path(os.environ.get("MARGINAL_DATA", "data"))
CACHE = Path(os.environ["BENCH_HOME"]) / "inputs"


def kept(make: Callable[..., Made]) -> Callable[..., Job]:
    """Wraps a maker of {field: array, text or number} into one of {field: path or number}."""

    @functools.wraps(make)
    def fields(*args: int) -> Job:
        folder = CACHE / "-".join([make.__name__, *map(str, args)])
        if not (folder / "done").exists():
            folder.mkdir(parents=True, exist_ok=True)
            for name, value in make(*args).items():
                if isinstance(value, str):
                    (folder / f"{name}.txt").write_text(value, encoding="utf-8")
                elif sparse.issparse(value):
                    dump_svmlight_file(value, np.zeros(value.shape[0]), str(folder / f"{name}.svm"), zero_based=False)
                    (folder / "done.dim").write_text(str(value.shape[1]))
                else:
                    np.save(folder / f"{name}.npy", np.ascontiguousarray(value))
            (folder / "done").touch()
        job = {p.stem: str(p) for p in folder.iterdir() if p.stem != "done"}
        if (folder / "done.dim").exists():
            job["dim"] = int((folder / "done.dim").read_text())
        return job

    return fields


def load(job: Job, field: str) -> Matrix:
    if not job[field].endswith(".svm"):
        return np.load(job[field])
    x = load_svmlight_file(job[field], n_features=job["dim"], zero_based=False)[0]
    x.indices, x.indptr = x.indices.astype("i4"), x.indptr.astype("i4")
    return x


def fashion(part: str) -> tuple[np.ndarray, np.ndarray]:
    def idx(kind: str, header: int) -> np.ndarray:
        with gzip.open(f"/usr/share/datasets/fashion-mnist/{part}-{kind}-ubyte.gz") as f:
            return np.frombuffer(f.read(), np.uint8, offset=header)

    return idx("images-idx3", 16).reshape(-1, 784).astype("f4") / 255, idx("labels-idx1", 8).astype("i8")


def descriptors(image: Image.Image, step: int) -> np.ndarray:
    """RootSIFT-like 4x4x8 gradient histograms on a regular grid: real image data, true floats."""
    gy, gx = np.gradient(ndimage.gaussian_filter(np.asarray(image.convert("L"), "f4"), 0.8))
    angles = np.arange(8) * np.pi / 4
    energy = np.stack([np.maximum(gx * np.cos(a) + gy * np.sin(a), 0) ** 2 for a in angles], -1)
    energy = np.maximum(ndimage.uniform_filter(energy, (4, 4, 0)), 0) + 1e-3
    ys, xs = (np.arange(2, n - 15, step) for n in gx.shape)
    cells = [energy[np.ix_(ys + 4 * i, xs + 4 * j)] for i in range(4) for j in range(4)]
    d = np.concatenate(cells, -1).reshape(-1, 128)
    d = d[d.sum(1) > 20]  # as in SIFT, flat regions give no descriptor
    return np.sqrt(d / d.sum(1, keepdims=True)).astype("f4")


def split(vectors: np.ndarray, queries: int = 1000) -> Made:
    vectors = np.random.default_rng(0).permutation(vectors).astype("f4")
    return {"base": vectors[queries:], "queries": vectors[:queries]}


@kept
def fashion_vectors() -> Made:
    return {"base": fashion("train")[0], "queries": fashion("t10k")[0][:1000]}


@kept
def patches_1m() -> Made:
    def sample(folder: str, step: int, n: int) -> np.ndarray:
        d = np.vstack([descriptors(Image.open(p), step) for p in sorted((DATA / folder).glob("*.png"))])
        return d[np.random.default_rng(0).permutation(len(d))[:n]]

    return {"base": sample("bsd-train400", 3, 1_000_000), "queries": sample("bsd68", 16, 1000)}


@kept
def word2vec() -> Made:
    return split(np.load(DATA / "word2vec/vectors.npy"))


@kept
def weighted_words() -> Made:
    """word2vec with random unequal lengths, as the item vectors of a recommender have."""
    vectors = np.load(DATA / "word2vec/vectors.npy")
    return split(vectors * np.random.default_rng(2).lognormal(0, 0.25, (len(vectors), 1)))


def own_rows(data: Job) -> Job:
    """The same base, with all its rows as the queries."""
    return {"base": data["base"], "queries": data["base"], "count": len(np.load(data["base"], mmap_mode="r"))}


@kept
def random_codes(n: int, bits: int) -> Made:
    codes = np.random.default_rng(0).integers(0, 2**64, (n + 200, bits // 64), dtype="u8")
    return {"base": codes[200:], "queries": codes[:200]}


@kept
def fashion_classes(n: int) -> Made:
    (x, y), (tx, ty) = fashion("train"), fashion("t10k")
    return {"x": x[:n], "y": y[:n], "test_x": tx, "test_y": ty}


def libsvm_pair(train: str, test: str, dim: int, dense: bool) -> Made:
    (x, y), (tx, ty) = (load_svmlight_file(str(DATA / p), n_features=dim) for p in (train, test))
    if dense:
        x, tx = x.toarray().astype("f4"), tx.toarray().astype("f4")
    classes = np.unique(y)
    return {"x": x, "y": np.searchsorted(classes, y), "test_x": tx, "test_y": np.searchsorted(classes, ty)}


@kept
def a9a() -> Made:
    return libsvm_pair("adult/a9a.gz", "adult/a9a.t.gz", 123, dense=False)


@kept
def letter() -> Made:
    return libsvm_pair("letter/train.svm.gz", "letter/test.svm.gz", 16, dense=True)


@kept
def reuters() -> Made:
    x, topics = load_svmlight_file(str(DATA / "reuters/train.svm.gz"), multilabel=True, zero_based=False)
    y = np.zeros((len(topics), 90), "i8")
    for row, labels in zip(y, topics):
        row[np.array(labels, int)] = 1
    return {"x": x, "y": y}


@kept
def mfeat_pixels() -> Made:
    table = np.loadtxt(DATA / "mfeat/pix.csv.gz", delimiter=",", skiprows=1)
    x = table[:, :-1]
    return {"x": ((x - x.mean(0)) / x.std(0)).astype("f4"), "y": table[:, -1].astype("i8")}


def with_folds(x: np.ndarray, y: np.ndarray) -> Made:
    return {"x": x.astype("f4"), "y": y.astype("i8"), "folds": np.random.default_rng(0).permutation(len(y)) % 5}


@kept
def scene() -> Made:
    table = np.loadtxt(DATA / "scene/train.csv.gz", delimiter=",", skiprows=1)
    return with_folds(table[:, :-6], table[:, -6:])


@kept
def fashion_concepts(n: int) -> Made:
    x, y = fashion("train")
    return with_folds(x[:n], np.eye(10)[y[:n]])


def window_features(text: str) -> str:
    """CoNLL columns (word, part of speech, tag) to CRFsuite's text format, with 19 window templates."""
    spans = [(o,) for o in range(-2, 3)]
    templates = [(0, s) for s in spans + [(-1, 0), (0, 1)]]
    templates += [(1, s) for s in spans + [(o, o + 1) for o in range(-2, 2)] + [(o, o + 1, o + 2) for o in range(-2, 1)]]
    lines = []
    for sentence in text.replace(":", "COLON").replace("\\", "BACKSLASH").strip().split("\n\n"):
        rows = [line.split() for line in sentence.strip().split("\n")]
        for t, row in enumerate(rows):
            lines.append("\t".join([row[-1]] + [
                f"f{i}=" + "|".join(rows[t + o][column] for o in span)
                for i, (column, span) in enumerate(templates) if t + span[0] >= 0 and t + span[-1] < len(rows)]))
        lines.append("")
    return "\n".join(lines) + "\n"


@kept
def conll2000() -> Made:
    return {p: window_features(gzip.decompress((DATA / f"conll2000/{p}.txt.gz").read_bytes()).decode())
            for p in ("train", "test")}


@kept
def ocr() -> Made:
    def words(name: str) -> str:
        x, y, word = load_svmlight_file(str(DATA / f"ocr-letters/{name}.svm.gz"), query_id=True, zero_based=False)
        ends = np.append(word[1:] != word[:-1], True)
        return "".join("\t".join([chr(96 + int(label)), "bias", *(f"p{j}" for j in row.indices)]) + "\n" + "\n" * int(end)
                       for row, label, end in zip(x, y, ends))

    return {"train": words("folds1-9"), "test": words("fold0")}
