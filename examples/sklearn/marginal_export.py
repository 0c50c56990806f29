"""Writes a fitted scikit-learn model as JSON, which the Go program in this folder converts.

The keys are the fields of marginal's Parameters types. Classes are matched exactly,
since a subclass may predict in another way.
"""

import copy
import json
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import calibration, cluster, decomposition, linear_model, pipeline, preprocessing, svm
from sklearn.base import BaseEstimator, is_classifier

Fields = dict[str, Any]
Rows = Any  # an array, a sparse matrix or a data frame

LINEAR = (
    linear_model.LogisticRegression, linear_model.LogisticRegressionCV, svm.LinearSVC, svm.LinearSVR,
    linear_model.LinearRegression, linear_model.Ridge, linear_model.Lasso, linear_model.ElasticNet,
)
KERNEL = (svm.SVC, svm.NuSVC, svm.SVR, svm.NuSVR, svm.OneClassSVM)


class Unsupported(ValueError):
    """The model would not predict in Go as it does here."""

    def __init__(self, model: object, reason: str) -> None:
        super().__init__(f"cannot export {type(model).__name__}: {reason}")


def export(model: BaseEstimator, rows: Rows, path: str | Path) -> None:
    """Write the model, with some rows and its answers to them, by which Go checks its copy."""
    *steps, last = flatten(model)
    fields = {"Steps": [describe_step(step) for step in steps]}
    base = last
    if type(last) is calibration.CalibratedClassifierCV:
        inner, fields["Sigmoids"] = describe_calibration(last)
        *more, base = flatten(inner)
        steps += more
        fields["Steps"] += [describe_step(step) for step in more]
        if type(base) in KERNEL and len(base.classes_) > 2 and base.decision_function_shape != "ovr":
            raise Unsupported(last, "it takes the values of pairs for those of classes; use decision_function_shape='ovr'")
    if type(base) in LINEAR:
        fields["Linear"] = describe_linear(base, calibrated=base is not last)
    elif type(base) in KERNEL:
        fields["SVM"] = describe_svm(base, calibrated=base is not last)
    else:
        raise Unsupported(base, "want one of " + ", ".join(kind.__name__ for kind in LINEAR + KERNEL))
    fields["Check"] = answers(model, steps, base, rows, calibrated=base is not last)
    Path(path).write_text(json.dumps(fields, default=lambda array: array.tolist(), allow_nan=False) + "\n")


def flatten(model: BaseEstimator) -> list[BaseEstimator]:
    """List the parts that a row passes through."""
    if type(model).__name__ in ("GridSearchCV", "RandomizedSearchCV"):
        return flatten(model.best_estimator_)
    if type(model).__name__ == "FrozenEstimator":
        return flatten(model.estimator)
    if type(model) is pipeline.Pipeline:
        return [part for _, step in model.steps if step not in (None, "passthrough") for part in flatten(step)]
    return [model]


def describe_step(step: BaseEstimator) -> Fields:
    kind = type(step)
    if getattr(step, "clip", False):
        raise Unsupported(step, "clip=True")
    if kind is preprocessing.StandardScaler:  # it has a mean_ even if it does not subtract it
        scale = step.scale_ if step.with_std else np.ones(step.n_features_in_)
        return {"Scaler": {"Centre": step.mean_ if step.with_mean else None, "Scale": scale}}
    if kind is preprocessing.MinMaxScaler:  # this scale_ multiplies
        return {"Scaler": {"Scale": 1 / step.scale_.astype(float), "Offset": step.min_}}
    if kind is preprocessing.MaxAbsScaler:
        return {"Scaler": {"Scale": step.scale_}}
    if kind is preprocessing.Normalizer and step.norm in ("l1", "l2"):
        return {"Norm": step.norm}
    if kind is decomposition.PCA:
        variances = step.explained_variance_
        if step.whiten and variances.min() <= 1e-10 * variances.max():
            raise Unsupported(step, "it whitens a component that is only rounding error; lower n_components")
        return {"Projection": {"Mean": step.mean_, "Axes": dense(step.components_), "Variances": variances, "Whiten": step.whiten}}
    if kind is decomposition.TruncatedSVD:
        return {"Projection": {"Axes": dense(step.components_)}}
    if kind in (cluster.KMeans, cluster.MiniBatchKMeans):
        return {"Codebook": {"Centres": dense(step.cluster_centers_)}}
    raise Unsupported(step, "want StandardScaler, MinMaxScaler, MaxAbsScaler, Normalizer (l1, l2), PCA, TruncatedSVD or KMeans")


def describe_calibration(model: calibration.CalibratedClassifierCV) -> tuple[BaseEstimator, list[Fields]]:
    if model.method != "sigmoid" or len(model.calibrated_classifiers_) != 1:
        raise Unsupported(model, "want method='sigmoid' and ensemble=False")
    fitted = model.calibrated_classifiers_[0]
    least = np.finfo(float).tiny  # marginal takes no slope of exactly 0
    return fitted.estimator, [{"A": curve.a_ or -least, "B": curve.b_} for curve in fitted.calibrators]


def describe_linear(model: BaseEstimator, calibrated: bool) -> Fields:
    weights = np.atleast_2d(as_array(model.coef_))
    fields = {"Weights": dense(weights), "Intercepts": np.broadcast_to(model.intercept_, len(weights))}
    if not is_classifier(model):
        if len(weights) > 1:
            raise Unsupported(model, "it has more than one target")
        return fields
    fields["Labels"] = labels(model.classes_)
    if hasattr(model, "predict_proba") and not calibrated:  # sigmoids take the plain scores
        scheme = getattr(model, "multi_class", None)
        if scheme == "multinomial" and len(weights) == 1:
            raise Unsupported(model, "multi_class='multinomial' on two classes; leave it unset")
        fields |= {"Logistic": True, "AgainstRest": scheme == "ovr" or model.solver == "liblinear"}
    return fields


def describe_svm(model: BaseEstimator, calibrated: bool) -> Fields:
    if model.kernel not in ("linear", "poly", "rbf", "sigmoid"):
        raise Unsupported(model, "its kernel is precomputed or a function")
    gamma = model._gamma  # the number that "scale" or "auto" came to
    if model.kernel != "linear" and gamma == 0 or model.kernel == "poly" and model.degree == 0:
        raise Unsupported(model, "its kernel is a constant")
    fields = {
        "Kernel": {"Name": model.kernel, "Gamma": gamma, "Degree": model.degree, "Offset": model.coef0},
        "SupportVectors": matrix(model.support_vectors_),
        "Coefficients": as_array(model.dual_coef_),
        "Intercepts": model.intercept_,
        "OneClass": type(model) is svm.OneClassSVM,
    }
    if is_classifier(model):
        fields |= {"Labels": labels(model.classes_), "Counts": model.n_support_, "BreakTies": calibrated or model.break_ties}
        if hasattr(model, "predict_proba"):
            fields |= {"ProbA": model.probA_, "ProbB": model.probB_}
    if model.kernel == "linear":
        fields |= summed_vectors(model)
    return fields


def summed_vectors(model: BaseEstimator) -> Fields:
    """Give each linear machine its weights as its one support vector.

    The real vectors can cancel so nearly that rounding them to float32 would change their sum.
    """
    classes = len(model.classes_) if is_classifier(model) else 2
    earlier, later = np.triu_indices(classes, 1)
    return {
        "SupportVectors": matrix(model.coef_),
        "Counts": np.bincount(earlier, minlength=classes),
        "Coefficients": np.eye(classes)[1:, later],
    }


def answers(model: BaseEstimator, steps: list[BaseEstimator], base: BaseEstimator, rows: Rows, calibrated: bool) -> Fields:
    """Record what the model says of the rows, laid out as marginal does it."""
    check = {"Rows": matrix(rows)}
    if not is_classifier(base):
        return check | {"Scores": getattr(model, "decision_function", model.predict)(rows).ravel()}
    if hasattr(model, "predict_proba"):
        check["Probabilities"] = model.predict_proba(rows).ravel()
    decided = labels(model.predict(rows))
    if calibrated:
        clearance = lead(model.predict_proba(rows))
    elif type(base) in KERNEL:
        for step in steps:
            rows = step.transform(rows)
        pairs = copy.copy(base).set_params(decision_function_shape="ovo").decision_function(rows).reshape(len(decided), -1)
        # In marginal a positive value always speaks for the later class; here, only if there are two.
        check["Pairs"] = (pairs if len(base.classes_) == 2 else -pairs).ravel()
        clearance = abs(pairs).min(axis=1)
        if base.break_ties and len(base.classes_) > 2:
            clearance = np.minimum(clearance, lead(base.decision_function(rows)))
    else:
        scores = model.decision_function(rows)
        scores = scores if scores.ndim == 2 else np.column_stack([-scores, scores])
        if "Probabilities" not in check:
            check["Scores"] = scores.ravel()
        clearance = lead(scores)
    # Rounding may decide a near tie either way.
    return check | {"Labels": [label if gap > 1e-3 else None for label, gap in zip(decided, clearance)]}


def lead(scores: np.ndarray) -> np.ndarray:
    ordered = np.sort(scores, axis=1)
    return ordered[:, -1] - ordered[:, -2]


def labels(values: np.ndarray) -> list[int | str]:
    """A label is a string or an int, so 1.0 and True become 1."""
    if not all(isinstance(value, (str, int, float)) for value in values.tolist()) or values.dtype.kind in "mM":
        raise Unsupported(values[0], "labels must be strings or whole numbers")
    return [value if isinstance(value, str) else int(value) for value in values.tolist()]


def as_array(x: Rows) -> np.ndarray:
    return np.asarray(x.toarray() if sparse.issparse(x) else x, dtype=float)


def dense(x: Rows) -> Fields:
    x = as_array(x)
    return {"Data": x.ravel(), "Dim": x.shape[1]}


def matrix(x: Rows) -> Fields:
    if not sparse.issparse(x):
        return {"Dense": dense(x)}
    x = sparse.csr_matrix(x, dtype=float, copy=True)
    x.sum_duplicates()  # also sorts the columns
    return {"Sparse": {"Offsets": x.indptr, "Columns": x.indices, "Values": x.data, "Dim": x.shape[1]}}
