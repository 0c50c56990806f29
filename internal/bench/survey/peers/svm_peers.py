"""The peers of svm.go, svm_kernel.go and svm_calib.go."""
import ctypes.util
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV, _sigmoid_calibration
from sklearn.isotonic import IsotonicRegression
from sklearn.kernel_approximation import Nystroem, RBFSampler
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier

from case import Case, Peer, peers_of


def settings(c: Case, kernel: str = "rbf") -> dict[str, Any]:
    names = {"Gamma": "gamma"} | ({"Degree": "degree", "Offset": "coef0"} if kernel in ("polynomial", "sigmoid") else {})
    return {names[field]: value for field, value in c.kernel.items() if field in names}


def classifiers(c: Case, slow: bool, **options: Any) -> Iterator[tuple[str, Any]]:
    """Yields the SVCs, but for those that would take seconds. Slow says that LIBSVM would at the tenfold size."""
    from sklearnex.svm import SVC

    if not (slow and c.size == "tenfold"):
        yield "LIBSVM", svm.SVC(**options)
    if not (sparse.issparse(c.x) and c.size == "tenfold" and "/two/" not in c.name):
        yield "oneDAL", SVC(**options)


def fitting(c: Case, name: str, model: Any) -> Peer:
    x, y = c.x, c.y
    return Peer(name, lambda: model.fit(x, y), lambda fitted: np.mean(fitted.predict(c.test_x) == c.test_y))


@peers_of("kernel/gram/((rbf|linear|polynomial|sigmoid)/.*|chi2/dense)")
def gram(c: Case) -> Iterator[Peer]:
    kernel, x, y = c.name.split("/")[2], c.test_x, c.x
    if kernel != "chi2" or c.size != "tenfold":
        yield Peer("scikit-learn", lambda: pairwise_kernels(x, y, kernel, **settings(c, kernel)))


@peers_of("kernel/(fit|transform)/.*")
def maps(c: Case) -> Iterator[Peer]:
    x = c.x
    model = Nystroem(n_components=512, **settings(c)) if "nystrom" in c.name else RBFSampler(n_components=1024, gamma="scale")
    if "/fit/" in c.name:
        yield Peer("scikit-learn", lambda: model.fit(x))
    else:
        model.fit(x)
        yield Peer("scikit-learn", lambda: model.transform(x))


@peers_of("svm/fit/(two|many|tags)/(rbf|linear|polynomial|sigmoid)/.*")
def fit(c: Case) -> Iterator[Peer]:
    _, _, target, kernel, _ = c.name.split("/")
    if target == "tags" and (c.size == "tenfold" or c.size == "usual" and sparse.issparse(c.x)):
        return
    for name, model in classifiers(c, True, kernel=kernel.replace("polynomial", "poly"), **settings(c, kernel)):
        if not (target == "tags" and sparse.issparse(c.x) and name == "oneDAL"):
            yield fitting(c, name, OneVsRestClassifier(model) if target == "tags" else model)


@peers_of("svm/fit/regressor")
def regressor(c: Case) -> Iterator[Peer]:
    from sklearnex.svm import SVR

    x, y = c.x, c.y.astype("f4")
    for name, kind in [("oneDAL", SVR)] + [("LIBSVM", svm.SVR)] * (c.size != "tenfold"):
        model = kind(**settings(c))
        yield Peer(name, lambda: model.fit(x, y), lambda m: np.sqrt(np.mean((m.predict(c.test_x) - c.test_y) ** 2)))


@peers_of("svm/fit/oneclass")
def one_class(c: Case) -> Iterator[Peer]:
    x, model = c.x, svm.OneClassSVM(nu=0.1, **settings(c))
    yield Peer("LIBSVM", lambda: model.fit(x), lambda m: np.sqrt(np.mean(m.decision_function(c.test_x) ** 2)))


@peers_of("svm/predict/.*")
def predict(c: Case) -> Iterator[Peer]:
    x = c.test_x
    for name, model in classifiers(c, True, **settings(c)):
        model.fit(c.x, c.y)
        yield Peer(name, lambda: model.predict(x))


@peers_of("svm/libsvm/.*")
def model_files(c: Case) -> Iterator[Peer]:
    if not (name := ctypes.util.find_library("svm")):
        return
    library, path = ctypes.CDLL(name), c.path("model").encode()
    library.svm_load_model.restype = ctypes.c_void_p

    def load() -> ctypes.c_void_p:
        model = ctypes.c_void_p(library.svm_load_model(path))
        assert model, "LIBSVM cannot read the model"
        return model

    if c.name.endswith("read"):
        yield Peer("LIBSVM", lambda: library.svm_free_and_destroy_model(ctypes.byref(load())))
    else:
        model = load()
        yield Peer("LIBSVM", lambda: library.svm_save_model(path, model))


@peers_of("svm/search/classifier")
def search(c: Case) -> Iterator[Peer]:
    grid = {"C": [1, 10, 100], "gamma": [scale * c.kernel["Gamma"] for scale in (0.5, 2)]}
    for name, model in classifiers(c, True):
        yield fitting(c, name, GridSearchCV(model, grid, scoring="average_precision"))


@peers_of("calib/curve/.*")
def curve(c: Case) -> Iterator[Peer]:
    scores, y = c.scores, c.y
    if c.name.endswith("isotonic"):
        yield Peer("scikit-learn", lambda: IsotonicRegression().fit(scores, y), lambda m: np.mean((m.predict(scores) - y) ** 2))
    else:
        yield Peer("scikit-learn", lambda: _sigmoid_calibration(scores, y),
                   lambda ab: np.mean((1 / (1 + np.exp(ab[0] * scores + ab[1])) - y) ** 2))


@peers_of("calib/(fit|predict)/(platt|isotonic)")
def calibrated(c: Case) -> Iterator[Peer]:
    x = c.test_x
    for name, base in classifiers(c, True, **settings(c)):
        model = CalibratedClassifierCV(base, method="sigmoid" if c.name.endswith("platt") else "isotonic", ensemble=False)
        if "/fit/" in c.name:
            yield fitting(c, name, model)
        else:
            model.fit(c.x, c.y)
            yield Peer(name, lambda: model.predict_proba(x))
