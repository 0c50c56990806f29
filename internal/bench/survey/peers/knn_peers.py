"""The peers of knn.go."""
from collections.abc import Callable, Iterator
from typing import Any

import faiss
import numpy as np
from scipy.spatial import cKDTree
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, NearestNeighbors

from case import Case, Peer, peers_of

SINGLES = 20
FAISS_METRICS = {"Euclidean": faiss.METRIC_L2, "Cosine": faiss.METRIC_INNER_PRODUCT, "InnerProduct": faiss.METRIC_INNER_PRODUCT, "L1": faiss.METRIC_L1}


def flat(x: np.ndarray, metric: int = faiss.METRIC_L2) -> faiss.Index:
    index = faiss.IndexFlat(x.shape[1], metric)
    index.add(x)
    return index


def flat_with_ids(x: np.ndarray) -> faiss.Index:
    index = faiss.IndexIDMap(faiss.IndexFlatL2(x.shape[1]))
    index.add_with_ids(x, np.arange(len(x)))
    return index


def asking(c: Case, search: Callable[[np.ndarray], Any]) -> Callable[[], Any]:
    queries = c.test_x
    if c.single:
        return lambda: [search(queries[i : i + 1]) for i in range(SINGLES)]
    return lambda: search(queries)


@peers_of("knn/search/[a-z]+/(?!sparse|distinct).*")
def dense_search(c: Case) -> Iterator[Peer]:
    x, k, radius = c.x, c.k, c.radius
    if x.shape[1] <= 8:
        tree, workers = cKDTree(x), 1 if c.single else -1
        yield Peer("SciPy cKDTree", asking(c, lambda q: tree.query(q, k)))
        yield Peer("SciPy cKDTree", asking(c, lambda q: tree.query(q, k, workers=workers)))
        return
    if c.metric == "Cosine":
        faiss.normalize_L2(x)
    index = flat(x, FAISS_METRICS[c.metric])
    if k == 0:
        yield Peer("FAISS Flat", asking(c, lambda q: index.range_search(q, radius**2)))
    elif c.every:
        allowed = np.packbits(np.arange(len(x)) % c.every == 0, bitorder="little")
        selector = faiss.IDSelectorBitmap(allowed)
        params = faiss.SearchParameters(sel=selector)
        yield Peer("FAISS Flat, bitmap", asking(c, lambda q: index.search(q, k, params=params)))
    else:
        yield Peer("FAISS Flat", asking(c, lambda q: index.search(q, k)))


@peers_of("knn/search/batch/sparse-.*")
def sparse_search(c: Case) -> Iterator[Peer]:
    queries, k = c.test_x, c.k
    if c.size != "tenfold" or c.metric != "L1":
        model = NearestNeighbors(n_neighbors=k, metric=c.metric.lower()).fit(c.x)
        yield Peer("scikit-learn", lambda: model.kneighbors(queries))
    if c.metric == "Cosine":
        columns = c.x.T.tocsr()
        yield Peer("SciPy product", lambda: np.argpartition(-(queries @ columns).toarray(), k)[:, :k])


@peers_of("knn/build/(?!sparse).*")
def build(c: Case) -> Iterator[Peer]:
    x, queries = c.x, c.test_x
    yield Peer("FAISS Flat", lambda: flat(x).search(queries, 10))


@peers_of("knn/build/sparse-and-200-queries")
def build_and_search_sparse(c: Case) -> Iterator[Peer]:
    x, queries = c.x, c.test_x
    # The rows have unit length, so the greatest products are the least distances.
    yield Peer("SciPy product", lambda: np.argpartition(-(queries @ x.T.tocsr()).toarray(), 10)[:, :10])


@peers_of("knn/upsert/.*")
def upsert(c: Case) -> Iterator[Peer]:
    index, rows, ids, together = flat_with_ids(c.x), c.test_x, np.arange(200), c.together

    def run() -> None:
        for i in range(0, len(ids), together):
            index.remove_ids(ids[i : i + together])
            index.add_with_ids(rows[i : i + together], ids[i : i + together])

    if c.size != "tenfold" or together > 1:
        yield Peer("FAISS IDMap", run)


@peers_of("knn/delete/.*")
def delete(c: Case) -> Iterator[Peer]:
    index, rows, ids = flat_with_ids(c.x), c.x[:SINGLES], np.arange(SINGLES)

    def run() -> None:
        for i in range(SINGLES):
            index.remove_ids(ids[i : i + 1])
        index.add_with_ids(rows, ids)

    yield Peer("FAISS IDMap", run)


@peers_of("knn/(save|load)")
def files(c: Case) -> Iterator[Peer]:
    index = flat(c.x)
    if c.name == "knn/save":
        yield Peer("FAISS Flat", lambda: faiss.serialize_index(index))
    else:
        saved = faiss.serialize_index(index)
        yield Peer("FAISS Flat", lambda: faiss.deserialize_index(saved))


@peers_of("knn/classifier/.*")
def classifier(c: Case) -> Iterator[Peer]:
    x, y = c.x, c.y
    if c.name.endswith("fit-and-predict"):
        test_x = c.test_x
        yield Peer("scikit-learn", lambda: KNeighborsClassifier().fit(x, y).predict_proba(test_x))
        return
    model, queries = KNeighborsClassifier().fit(x, y), c.test_x
    yield Peer("scikit-learn", lambda: model.predict_proba(queries))


@peers_of("knn/regressor/.*")
def regressor(c: Case) -> Iterator[Peer]:
    x, y, queries = c.x, c.y.astype(float), c.test_x
    for algorithm in "kd_tree", "brute":
        model = KNeighborsRegressor(weights="distance", algorithm=algorithm)
        yield Peer(f"scikit-learn, {algorithm}", lambda model=model: model.fit(x, y).predict(queries))
