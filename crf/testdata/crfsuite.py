"""Trains python-crfsuite and records its answers, for crfsuite_model_test.go.

    python crfsuite.py FOLDER [CONLL]

For each case it writes NAME.crfsuite, and NAME.json with test sequences and their
answers. The cases "tiny" and "dicts" made the files in this folder.
"""

import json
import random
import sys
from pathlib import Path

import pycrfsuite

LABELS = ["10", "2", "名詞", "B-é", "007", "a b:c"]


def made_up(rng, count, labels, words):
    for _ in range(count):
        items, tags, state = [], [], rng.randrange(len(labels))
        for _ in range(rng.randint(1, 7)):
            state = (state + rng.choice([0, 1, 1, 2])) % len(labels)
            word = (state + len(labels) * rng.randrange(words) + (rng.random() < 0.2)) % (len(labels) * words)
            items.append({f"w=ß{word}語": 1.0, "size": round(rng.gauss(state % 3 - 1, 1), 2), "tab\tcolon:\\": 0.5, "": 1.0})
            tags.append(labels[state])
        yield items, tags


def conll(path):
    for sentence in Path(path).read_text().strip().split("\n\n"):
        rows = [line.split() for line in sentence.splitlines()]
        items = [{f"w={w}": 1.0, f"p={p}": 1.0, f"p-1={rows[i - 1][1] if i else ''}": 1.0} for i, (w, p, _) in enumerate(rows)]
        yield items, [row[2] for row in rows]


def record(name, algorithm, settings, train, test):
    path = Path(sys.argv[1], name + ".crfsuite")
    trainer = pycrfsuite.Trainer(algorithm, {"max_iterations": 10, **settings}, verbose=False)
    for items, tags in train:
        trainer.append(items, tags)
    trainer.train(str(path))
    tagger = pycrfsuite.Tagger()
    tagger.open(str(path))
    labels = tagger.labels()
    answers = {"Labels": labels, "Names": [], "Values": [], "Lengths": [], "Best": [], "Marginals": [], "Probabilities": []}
    for items, _ in test:
        best = tagger.tag(items)
        answers["Best"] += best
        answers["Lengths"].append(len(items))
        answers["Probabilities"].append(tagger.probability(best))
        for i, item in enumerate(pycrfsuite.ItemSequence(items).items()):
            answers["Names"].append(list(item))
            answers["Values"].append(list(item.values()))
            answers["Marginals"] += [round(tagger.marginal(label, i), 7) for label in labels]
    path.with_suffix(".json").write_text(json.dumps(answers) + "\n")


def main():
    rng = random.Random(1)
    train = list(made_up(rng, 80, LABELS, 5))
    test = list(made_up(rng, 30, LABELS, 6)) + [([{"unknown": 1.0}] * n, None) for n in (1, 2, 3)] + [([{}, {}], None)]
    for algorithm in ["lbfgs", "l2sgd", "ap", "pa", "arow"]:
        record(algorithm, algorithm, {}, train, test)
    record("all-pairs", "lbfgs", {"feature.possible_states": True, "feature.possible_transitions": True}, train, test)
    record("sparse", "lbfgs", {"c1": 1.5}, train, test)
    record("empty", "lbfgs", {"c1": 1e6}, train, test)
    record("one-label", "lbfgs", {}, made_up(rng, 5, ["only"], 2), test)
    many = [str(i) for i in range(70)]
    record("many-labels", "lbfgs", {}, made_up(rng, 100, many, 2), made_up(rng, 10, many, 2))
    record("tiny", "lbfgs", {"c2": 0.1}, made_up(rng, 12, LABELS[:3], 1), made_up(rng, 3, LABELS[:3], 2))

    def described(word):
        return {"word": word, "title": word.istitle(), "length": len(word), "ends": [word[-1], word[-2:]], "next": {"word": "é", "gap": 0.5}}

    pairs = [([described("Paris"), described("is")], ["LOC", "O"]), ([described("in"), described("Nice")], ["O", "LOC"])]
    record("dicts", "lbfgs", {"c2": 0.1}, pairs, pairs[:1])
    if len(sys.argv) > 2:
        sentences = list(conll(sys.argv[2]))
        record("conll", "lbfgs", {"c1": 0.05, "c2": 0.05, "max_iterations": 20}, sentences[:200], sentences[200:260])


main()
