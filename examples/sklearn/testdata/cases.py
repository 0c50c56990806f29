"""Trains and exports models into a folder, for sklearn_test.go.

    python cases.py FOLDER

Beside each NAME.json, it records in cases.json what scikit-learn says of other rows,
untouched by the exporter. It fails if a model that must be refused is not.
"""

import json
import os
import runpy
import sys
import warnings
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import ElasticNet, Lasso, LinearRegression, LogisticRegression, LogisticRegressionCV, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline as pipe
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, Normalizer, PolynomialFeatures, StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM
from sklearn.tree import DecisionTreeClassifier

example = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(example))
from marginal_export import Unsupported, export  # noqa: E402

os.chdir(sys.argv[1])
warnings.simplefilter("ignore", FutureWarning)
runpy.run_path(str(example / "train.py"))

rng = np.random.default_rng(1)
index = rng.integers(4, size=220)
x = (rng.normal(size=(4, 7))[index] + rng.normal(size=(220, 7))) * (rng.random((220, 7)) < 0.7)
x = x.astype(np.float32).astype(float)
wide = (x * [1, 10, 0.1, 3, 1, 1, 0] + [0, 50, 1, -4, 0, 0, 2]).astype(np.float32).astype(float)  # the last is constant
thin = sparse.csr_matrix(x)
names = np.array(["zebra", "ápple", "10", "9"])[index]
numbers = np.array([7, -3, 100, 0])[index]
two = np.array(["yes", "no"])[index % 2]
values = x @ rng.normal(size=7) + 3
iris, order = load_iris(), rng.permutation(150)
flowers, species = iris.data[order].astype(np.float32).astype(float), iris.target_names[iris.target[order]]


def svc(**settings):
    return SVC(probability=True, random_state=0, **settings)


def calibrated(model, **settings):
    return CalibratedClassifierCV(model, **{"cv": 2, "ensemble": False, **settings})


cases = {
    "svc-two": (SVC(), x, two),
    "svc-two-probability": (svc(), x, two),
    "svc-two-sparse": (svc(), thin, two),
    "svc-booleans": (SVC(kernel="linear", break_ties=True), x, index < 2),
    "svc-many": (SVC(gamma="scale"), x, names),
    "svc-many-probability": (svc(C=10, class_weight="balanced"), x, names),
    "svc-many-sparse": (svc(gamma="auto"), thin, numbers),
    "svc-linear-unscaled": (svc(kernel="linear"), wide, names),
    "svc-linear-sparse": (SVC(kernel="linear"), thin, names),
    "svc-poly": (SVC(kernel="poly", degree=2, coef0=1, decision_function_shape="ovo"), x, numbers.astype(float)),
    "svc-sigmoid": (SVC(kernel="sigmoid", coef0=-0.5), x, names.astype(object)),
    "nu-svc": (NuSVC(nu=0.3), x, names),
    "svr": (SVR(), x, values),
    "nu-svr-sparse": (NuSVR(kernel="linear"), thin, values),
    "one-class": (OneClassSVM(nu=0.2), x, None),
    "logistic-two": (LogisticRegression(), x, two),
    "logistic-two-liblinear": (LogisticRegression(solver="liblinear", fit_intercept=False), thin, two),
    "logistic-many": (LogisticRegression(), x, names),
    "logistic-many-sparse": (LogisticRegression(), thin, numbers),
    "logistic-against-rest": (LogisticRegression(solver="liblinear"), x, names),
    "logistic-tuned": (LogisticRegressionCV(Cs=2, cv=2), x, names),
    "linear-svc-two": (LinearSVC(), x, two),
    "linear-svc-many": (LinearSVC(fit_intercept=False), x, names),
    "linear-svr": (LinearSVR(loss="squared_epsilon_insensitive"), x, values),
    "least-squares": (LinearRegression(), x, values[:, None]),
    "ridge": (pipe(StandardScaler(with_std=False), Ridge()), wide, values),
    "lasso": (Lasso(0.1), thin, values),
    "elastic-net": (pipe(StandardScaler(with_mean=False, with_std=False), ElasticNet(0.1)), x, values),
    "standard-pca-svc": (pipe(StandardScaler(), PCA(4), svc()), wide, names),
    "minmax-whiten-logistic": (pipe(MinMaxScaler((-1, 2)), PCA(5, whiten=True), LogisticRegression()), wide, names),
    "uncentred-sparse": (pipe(StandardScaler(with_mean=False), "passthrough", SVC()), thin, two),
    "maxabs-svd": (pipe(pipe(MaxAbsScaler(), TruncatedSVD(4, random_state=0)), Normalizer(), LinearSVC()), thin, names),
    "kmeans": (pipe(Normalizer("l1"), KMeans(5, random_state=0), LogisticRegression()), x, two),
    "search": (GridSearchCV(pipe(StandardScaler(), SVC()), {"svc__C": [1, 3]}, cv=2), wide, names),
    "calibrated-svc": (calibrated(pipe(StandardScaler(), SVC())), wide, two),
    "calibrated-linear": (pipe(StandardScaler(), calibrated(LinearSVC())), wide, names),
    "calibrated-frozen": (calibrated(FrozenEstimator(LogisticRegression().fit(x, names))), x, names),
    "calibrated-svc-many": (calibrated(SVC()), x, names),
    "calibrated-svc-iris": (calibrated(SVC(), cv=5), flowers, species),
    "calibrated-svc-linear": (calibrated(pipe(StandardScaler(), svc(kernel="linear"))), wide, numbers),
    "calibrated-nu-svc-sparse": (calibrated(NuSVC(nu=0.3)), thin, names),
    "calibrated-logistic-iris": (calibrated(LogisticRegression(max_iter=1000), cv=5), flowers, species),
    "calibrated-reversed": (calibrated(FrozenEstimator(LinearSVC().fit(-x, two))), x, two),
    "calibrated-flat": (calibrated(FrozenEstimator(LinearSVC(penalty="l1", C=1e-6).fit(x, two))), x, two),
    "svc-break-ties": (svc(break_ties=True), x, names),
}
recorded = {}
for name, (model, rows, y) in cases.items():
    model.fit(rows[:120], None if y is None else y[:120])
    export(model, rows[:40], name + ".json")
    test = rows[120:]
    answers = {"Rows": sparse.csr_matrix(test).toarray().tolist()}
    if is_classifier(model):
        whole = model.classes_.dtype.kind in "bf"
        answers["Classes"] = (model.classes_.astype(int) if whole else model.classes_).tolist()
        answers["Labels"] = (model.predict(test).astype(int) if whole else model.predict(test)).tolist()
    for key, method in [("Probabilities", "predict_proba"), ("Decisions", "decision_function")]:
        if hasattr(model, method):
            answers[key] = getattr(model, method)(test).ravel().tolist()
    if len(answers) == 1:
        answers["Decisions"] = model.predict(test).ravel().tolist()
    recorded[name] = answers
assert any(curve.a_ > 0 for curve in cases["calibrated-logistic-iris"][0].calibrated_classifiers_[0].calibrators)
Path("cases.json").write_text(json.dumps(recorded))


class Changed(SVC):
    pass


for reason, model, rows, y in [
    ("DecisionTreeClassifier", DecisionTreeClassifier(), x, two),
    ("Changed", Changed(), x, two),
    ("PolynomialFeatures", pipe(PolynomialFeatures(), SVC()), x, two),
    ("Normalizer", pipe(Normalizer("max"), SVC()), x, two),
    ("clip", pipe(MinMaxScaler(clip=True), SVC()), x, two),
    ("rounding", pipe(PCA(whiten=True), SVC()), wide, two),
    ("precomputed", SVC(kernel="precomputed"), x @ x.T, two),
    ("constant", SVC(kernel="poly", degree=0), x, two),
    ("more than one target", Ridge(), x, x[:, :2]),
    ("multinomial", LogisticRegression(multi_class="multinomial"), x, two),
    ("ensemble", calibrated(LinearSVC(), ensemble=True), x, two),
    ("sigmoid", calibrated(LinearSVC(), method="isotonic"), x, two),
    ("pairs", calibrated(SVC(decision_function_shape="ovo")), x, names),
]:
    try:
        export(model.fit(rows, y), rows, "refused.json")
    except Unsupported as error:
        assert reason in str(error) and not Path("refused.json").exists(), error
    else:
        sys.exit(f"not refused: {reason}")
