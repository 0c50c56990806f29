"""The peers of lsh.go and lsh_binary.go. Each search is tuned to recall 0.95, or the case's target, on the very queries that it is timed on."""
from bisect import bisect_left
from collections.abc import Callable, Iterator
from typing import Any

import faiss
import numpy as np

from case import Case, Peer, peers_of

TARGET = 0.95
BUILT: dict[tuple[str, str, str], Any] = {}


def rows(c: Case, name: str) -> np.ndarray:
    x = getattr(c, name)
    return x / np.linalg.norm(x, axis=1, keepdims=True) if c.name.endswith("cosine") else x


def build(kind: str, x: np.ndarray) -> Any:
    if kind == "LSH+refine":
        index = faiss.IndexRefineFlat(faiss.IndexLSH(x.shape[1], 256, True, True))
    else:
        index = faiss.index_factory(x.shape[1], {"IVF": f"IVF{int(len(x) ** 0.5)},Flat"}.get(kind, kind))
    index.train(x)
    index.add(x)
    return index


def built(kind: str, c: Case) -> Any:
    """Keeps the indexes of one kind of rows, for the cases that follow."""
    variant = c.name.rsplit("/", 1)[1]
    variant = variant if "-" in variant else "cells"
    for other in [key for key in BUILT if key[1] != variant]:
        del BUILT[other]
    if (kind, variant, c.size) not in BUILT:
        BUILT[kind, variant, c.size] = build(kind, rows(c, "x"))
    return BUILT[kind, variant, c.size]


def kinds(c: Case) -> list[str]:
    if c.name.endswith("isotropic"):
        return ["Flat"]
    if not c.name.endswith(("cells", "cosine")):
        return ["LSH+refine"]
    return ["IVF", "HNSW16"] if c.size == "usual" and "within" not in c.name else ["IVF"]


def recall(c: Case, found: list[np.ndarray]) -> float:
    return sum(len(set(ids.tolist()) & set(truth)) for ids, truth in zip(found, c.truth)) / max(sum(map(len, c.truth)), 1)


def parameters(kind: str, effort: int, selector: Any) -> Any:
    if kind == "IVF":
        return faiss.SearchParametersIVF(nprobe=effort, sel=selector)
    if kind == "HNSW16":
        return faiss.SearchParametersHNSW(efSearch=9 + effort, sel=selector)
    if kind == "LSH+refine":
        return faiss.IndexRefineSearchParameters(k_factor=4 * effort)
    return faiss.SearchParameters(sel=selector)


def tuned(c: Case, kind: str, search: Callable[[Any], list[np.ndarray]], selector: Any = None) -> Any:
    """Returns the parameters of the least effort that reaches the target."""

    def suffices(effort: int) -> bool:
        return kind == "Flat" or recall(c, search(parameters(kind, effort, selector))) >= c.values.get("target", TARGET)

    enough = next((effort for effort in (2**i for i in range(9)) if suffices(effort)), 512)
    return parameters(kind, bisect_left(range(enough), True, enough // 2 + 1, key=suffices), selector)


@peers_of(r"lsh/(search-one|search-batch|filter-\d+%)(-equal-recall)?/.*")
def search(c: Case) -> Iterator[Peer]:
    if c.size == "tenfold" and not c.name.endswith("cells"):
        return
    queries = rows(c, "queries")
    allowed = np.packbits(np.arange(len(c.x)) % c.every == 0, bitorder="little")
    selector = faiss.IDSelectorBitmap(allowed) if c.every > 1 else None
    # Under a narrow filter, comparing all the rows that it allows is a rival too.
    for kind in kinds(c) + ["Flat"] * (c.every >= 100):
        index = built(kind, c)
        chosen = tuned(c, kind, lambda p: index.search(queries, 10, params=p)[1], selector)
        if "batch" in c.name:
            yield Peer(f"FAISS {kind}", lambda: index.search(queries, 10, params=chosen)[1], lambda found: recall(c, found))
        else:
            yield Peer(f"FAISS {kind}", lambda: [index.search(q[None], 10, params=chosen)[1][0] for q in queries], lambda found: recall(c, found))


@peers_of("lsh/within/cells")
def within(c: Case) -> Iterator[Peer]:
    kind, queries = kinds(c)[0], c.queries
    index = built(kind, c)

    def split(answer: Any) -> list[np.ndarray]:
        return np.split(answer[2], answer[0][1:-1].astype(int))

    chosen = tuned(c, kind, lambda p: split(index.range_search(queries, c.radius**2, params=p)))
    yield Peer(f"FAISS {kind}", lambda: index.range_search(queries, c.radius**2, params=chosen), lambda answer: recall(c, split(answer)))


@peers_of("lsh/(save|load|open-and-.*|upsert-and-delete)/cells")
def upkeep(c: Case) -> Iterator[Peer]:
    kind, queries = kinds(c)[0], c.queries
    index, name = built(kind, c), f"FAISS {kind}"
    if "save" in c.name:
        yield Peer(name, lambda: faiss.serialize_index(index))
    elif "load" in c.name:
        file = faiss.serialize_index(index)
        yield Peer(name, lambda: faiss.deserialize_index(file))
    elif "open" in c.name:
        faiss.write_index(index, c.path("peer"))
        chosen = tuned(c, kind, lambda p: index.search(queries, 10, params=p)[1])

        def open_and_search(flag: int) -> Any:
            mapped = faiss.read_index(c.path("peer"), flag)
            return [mapped.search(q[None], 10, params=chosen) for q in queries[: c.count]]

        yield Peer(f"{name}, lists on disk", lambda: open_and_search(faiss.IO_FLAG_MMAP))
        yield Peer(f"{name}, mapped", lambda: open_and_search(faiss.IO_FLAG_MMAP_IFC))
    else:
        added = faiss.IDSelectorRange(len(c.x), len(c.x) + len(queries))
        yield Peer(name, lambda: (index.add(queries), index.remove_ids(added)))


@peers_of("lsh/build-and-tune/cells")
def building_and_tuning(c: Case) -> Iterator[Peer]:
    """Doubles nprobe until a thousand of the rows reach the target. We tune for other k too."""
    BUILT.clear()
    kind, x = kinds(c)[0], c.x

    def build_and_tune() -> Any:
        index = build(kind, x)
        if kind == "IVF":
            sample = x[:1000]
            tenth = faiss.knn(sample, x, 11)[0][:, 10:] * 1.0001  # the first hit is the row itself
            while (index.search(sample, 11)[0][:, 1:] <= tenth).mean() < TARGET and index.nprobe < index.nlist:
                index.nprobe *= 2
        return index

    yield Peer(f"FAISS {kind}", build_and_tune)


@peers_of("lsh/hash-(fit|codes)/.*")
def hashing(c: Case) -> Iterator[Peer]:
    x, itq = c.x, c.name.endswith("itq")

    def fit() -> Any:
        index = faiss.index_factory(x.shape[1], "ITQ64,LSH") if itq else faiss.IndexLSH(x.shape[1], 256, True, True)
        index.train(x)
        return index

    if itq and c.size == "tenfold":
        return
    if "fit" in c.name:
        yield Peer("FAISS LSH", fit)
    else:
        index = fit()
        yield Peer("FAISS LSH", lambda: index.sa_encode(x))


@peers_of("lsh/binary-.*")
def binary(c: Case) -> Iterator[Peer]:
    codes, queries, name = c.codes, c.queries, "FAISS BinaryFlat"

    def filled() -> Any:
        index = faiss.IndexBinaryFlat(8 * codes.shape[1])
        index.add(codes)
        return index

    index = filled()
    if "build-and" in c.name:
        yield Peer(name, lambda: filled().search(queries, 10))
    elif "upsert" in c.name:
        added = faiss.IDSelectorRange(len(codes), len(codes) + len(queries))
        yield Peer(name, lambda: (index.add(queries), index.remove_ids(added)))
    elif "within" in c.name:
        yield Peer(name, lambda: index.range_search(queries, c.radius + 1))
    elif "batch" in c.name:
        yield Peer(name, lambda: index.search(queries, c.k))
    else:
        yield Peer(name, lambda: [index.search(q[None], c.k) for q in queries])
