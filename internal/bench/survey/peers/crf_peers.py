"""The peers of crf.go."""
import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pycrfsuite
from sklearn.feature_extraction import DictVectorizer, FeatureHasher

from case import Case, Peer, peers_of

Sentence = tuple[list[list[str]], list[str]]


def sentences(path: str) -> list[Sentence]:
    blocks = ([line.split("\t") for line in block.split("\n")] for block in Path(path).read_text().strip().split("\n\n"))
    return [([row[1:] for row in block], [row[0] for row in block]) for block in blocks]


def trainer(c: Case, algorithm: str, settings: dict[str, float]) -> Any:
    """Returns a trainer that has numbered the strings already. Our time includes that."""
    made = pycrfsuite.Trainer(algorithm, settings, verbose=False)
    for rows, labels in sentences(c.path("train")):
        made.append(rows, labels)
    return made


def tagger(c: Case) -> Any:
    made = pycrfsuite.Tagger()
    made.open(c.path("model"))
    return made


def accuracy(c: Case) -> float:
    model = tagger(c)
    right = [a == b for rows, labels in sentences(c.path("test")) for a, b in zip(model.tag(rows), labels)]
    return sum(right) / len(right)


@peers_of("crf/fit/text/.*")
def fit(c: Case) -> Iterator[Peer]:
    # CRFsuite has no structured SVM; passive-aggressive is its learner with a margin.
    methods: dict[str, dict[str, dict[str, float]]] = {
        "logloss": {"lbfgs": {"c2": 1}, "l2sgd": {"c2": 1}},
        "logloss-l1": {"lbfgs": {"c1": 1, "c2": 0, "delta": 1e-4}},
        "hinge": {"pa": {}},
        "perceptron": {"ap": {"max_iterations": max(10, math.ceil(1000 / len(sentences(c.path("train")))))}},
    }
    for algorithm, settings in methods[c.name.split("/")[-1]].items():
        if c.size == "tenfold" and (algorithm == "l2sgd" or "c1" in settings):
            continue  # it takes seconds
        made = trainer(c, algorithm, settings)
        yield Peer(f"CRFsuite {algorithm}", lambda: made.train(c.path("model")), lambda _: accuracy(c))


@peers_of("crf/(decode|tagger|marginals|predict)/text")
def tag(c: Case) -> Iterator[Peer]:
    trainer(c, "ap", {"max_iterations": 2}).train(c.path("model"))
    model, items = tagger(c), [pycrfsuite.ItemSequence(rows) for rows, _ in sentences(c.path("test"))]
    label = model.labels()[0]

    # Asking for one marginal computes them all.
    def marginals(x: Any) -> Any:
        model.set(x)
        return model.marginal(label, 0)

    def both(x: Any) -> Any:
        return model.tag(x), model.marginal(label, 0)

    ask = {"marginals": marginals, "predict": both}.get(c.name.split("/")[1], model.tag)
    yield Peer("CRFsuite", lambda: [ask(x) for x in items])


@peers_of("crf/read/crfsuite")
def read(c: Case) -> Iterator[Peer]:
    yield Peer("Python split", lambda: sentences(c.path("train")))


@peers_of("feature/(dictionary|hashing)/.*")
def strings(c: Case) -> Iterator[Peer]:
    rows = [row for sentence, _ in sentences(c.path("train")) for row in sentence]
    if "hashing" in c.name:
        yield Peer("FeatureHasher", lambda: FeatureHasher(1 << 18, input_type="string").transform(rows))
        return
    counts = [Counter(row) for row in rows]
    vectorizer = DictVectorizer().fit(counts)
    method = vectorizer.fit if c.name.endswith("fit") else vectorizer.transform
    yield Peer("DictVectorizer", lambda: method(counts))
