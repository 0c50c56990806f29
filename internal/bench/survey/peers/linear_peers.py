"""The peers of linear.go and linear_cv.go. Quality is the objective, with a free intercept."""
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse, special
from sklearn import linear_model, model_selection, svm

from case import Case, Peer, peers_of


def penalty_of(model: Any, penalty: str) -> float:
    w = np.asarray(model.coef_, "f8")
    return float(np.abs(w).sum() if penalty == "l1" else (w * w).sum() / 2)


def classifier_objective(model: Any, x: Any, y: np.ndarray, loss: str, penalty: str) -> float:
    z = np.asarray(model.decision_function(x), "f8").reshape(len(y), -1)
    own = y[:, None] == model.classes_[-z.shape[1]:]
    margins = np.where(own, z, -z)
    if loss == "crammer-singer":
        losses = (z + ~own).max(1) - z[own]
    elif loss == "log":
        losses = special.logsumexp(z, 1) - z[own] if z.shape[1] > 1 else np.logaddexp(0, -margins)
    else:
        losses = np.maximum(0, 1 - margins) ** (2 if loss == "squared-hinge" else 1)
    return penalty_of(model, penalty) + float(losses.sum())


def classifiers(loss: str, penalty: str, rows: str, classes: int, size: str) -> Iterator[tuple[str, Any]]:
    """The solvers that suit the rows. Those that take seconds on them are left out."""
    correlated = rows in ("tall", "unscaled")
    if loss == "log" and penalty == "l2":
        from sklearnex.linear_model import LogisticRegression

        if not correlated:
            yield "oneDAL", LogisticRegression(max_iter=1000)
        if classes == 2 and rows == "sparse":
            yield "LIBLINEAR", linear_model.LogisticRegression(solver="liblinear")
        if correlated and classes == 2:
            yield "newton-cholesky", linear_model.LogisticRegression(solver="newton-cholesky")
        elif classes > 2:
            yield "newton-cg", linear_model.LogisticRegression(solver="newton-cg")
    elif loss == "log":
        yield "LIBLINEAR", linear_model.LogisticRegression(solver="liblinear", penalty="l1")
    elif loss == "crammer-singer" and penalty == "l2":
        yield "LIBLINEAR", svm.LinearSVC(multi_class="crammer_singer", tol=0.03)
    elif loss == "hinge" and penalty == "l2" and not (correlated and size == "tenfold"):
        yield "LIBLINEAR dual", svm.LinearSVC(loss="hinge", tol=0.03)
    elif loss == "squared-hinge":
        if penalty == "l1" or rows in ("tall", "wide"):
            yield "LIBLINEAR primal", svm.LinearSVC(penalty=penalty, dual=False, tol=0.01)
        else:
            yield "LIBLINEAR dual", svm.LinearSVC(dual=True, tol=0.1)


@peers_of("linear/classify/.*|linear/tags/sparse")
def classify(c: Case) -> Iterator[Peer]:
    loss, penalty, rows, classes = c.name.split("/")[2:] if "classify" in c.name else ("squared-hinge", "l2", "sparse", "4")
    x, y = c.x, c.y
    for name, model in classifiers(loss, penalty, rows, int(classes), c.size):
        yield Peer(name, lambda: model.fit(x, y), lambda m: classifier_objective(m, x, y, loss, penalty))


def regressors(loss: str, penalty: str, x: Any) -> Iterator[tuple[str, Any]]:
    from sklearnex import linear_model as onedal

    if loss == "absolute":
        if penalty == "l2":
            yield "LIBLINEAR dual", svm.LinearSVR(tol=0.01)
        return
    tall = not sparse.issparse(x) and x.shape[0] > x.shape[1]
    for name, library in [("scikit-learn", linear_model), ("oneDAL", onedal)][: 1 + tall]:
        yield name, library.Ridge(alpha=0.5) if penalty == "l2" else library.Lasso(alpha=0.5 / x.shape[0])


@peers_of("linear/regress/.*")
def regress(c: Case) -> Iterator[Peer]:
    loss, penalty, _ = c.name.split("/")[2:]
    x, y = c.x, c.y.astype("f4")

    def objective(model: Any) -> float:
        errors = np.abs(c.y - model.predict(x))
        return penalty_of(model, penalty) + float((errors ** (2 if loss == "squared" else 1)).sum())

    for name, model in regressors(loss, penalty, x):
        yield Peer(name, lambda: model.fit(x, y), objective)


@peers_of("linear/warm-start")
def warm_start(c: Case) -> Iterator[Peer]:
    x, y = c.x, c.y
    start = linear_model.LogisticRegression(C=0.1, solver="newton-cg").fit(x, y)

    def run() -> Any:
        model = linear_model.LogisticRegression(solver="newton-cg", warm_start=True)
        model.coef_, model.intercept_ = start.coef_, start.intercept_
        return model.fit(x, y)

    yield Peer("newton-cg", run, lambda m: classifier_objective(m, x, y, "log", "l2"))


@peers_of("linear/perceptron/.*")
def perceptron(c: Case) -> Iterator[Peer]:
    x, y = c.x, c.y
    yield Peer("Perceptron, not averaged", lambda: linear_model.Perceptron(max_iter=10, tol=None).fit(x, y))


@peers_of("linear/predict/.*")
def predict(c: Case) -> Iterator[Peer]:
    x, model = c.x, linear_model.LogisticRegression()
    model.coef_, model.intercept_ = c.weights, np.zeros(len(c.weights), "f4")
    model.classes_ = np.arange(max(2, len(c.weights)))
    run = model.predict_proba if c.logistic else model.predict
    yield Peer("scikit-learn", lambda: run(x))


@peers_of("cv/split/.*")
def split(c: Case) -> Iterator[Peer]:
    splitter = {
        "k-fold": model_selection.StratifiedKFold(shuffle=True, random_state=0),
        "groups": model_selection.GroupKFold(),
        "hold-out": model_selection.StratifiedShuffleSplit(1, test_size=0.2, random_state=0),
    }[c.name.split("/")[2]]
    y, groups = c.y, c.groups if c.name.endswith("groups") else None
    yield Peer(type(splitter).__name__, lambda: list(splitter.split(y, y, groups)))


@peers_of("cv/search/logistic")
def search(c: Case) -> Iterator[Peer]:
    x, y = c.x, c.y
    model = linear_model.LogisticRegressionCV(Cs=c.cs, solver="newton-cholesky")
    yield Peer("LogisticRegressionCV", lambda: model.fit(x, y), lambda m: m.scores_[1].mean(0).max())


@peers_of("cv/out-of-fold/ridge")
def out_of_fold(c: Case) -> Iterator[Peer]:
    x, y = c.x, c.y.astype("f4")
    yield Peer("cross_val_predict", lambda: model_selection.cross_val_predict(linear_model.Ridge(alpha=0.5), x, y))
