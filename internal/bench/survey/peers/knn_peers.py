"""The peers of knn.go."""
from collections.abc import Iterator

import faiss

from case import Case, Peer, peers_of


@peers_of("knn/search/batch/euclidean")
def batch(c: Case) -> Iterator[Peer]:
    index, queries = faiss.IndexFlatL2(c.x.shape[1]), c.test_x
    index.add(c.x)
    yield Peer("FAISS Flat", lambda: index.search(queries, 10))
