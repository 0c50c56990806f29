"""Records the optima of the trials in sweep_test.go. Needs NumPy and CVXPY, with Clarabel.

    MARGINAL_TRIALS=trials.json go test -run WriteTrials
    python testdata/optima.py trials.json > testdata/optima.json

Ridge is solved by an SVD, a small softmax by Newton's method, and the rest by Clarabel. Each figure is the
objective of the solver's point, evaluated in float64, so it is never below the minimum.
"""

import json
import sys
from typing import Any

import cvxpy as cp
import numpy as np

Trial = dict[str, Any]
Array = np.ndarray[Any, np.dtype[Any]]


def loss(trial: Trial, z: cp.Expression, y: Array) -> cp.Expression:
    """The summed loss of the scores z. y is values, signs, or rows that mark a class."""
    if y.shape[1] > 1:
        rivals = z - cp.sum(cp.multiply(z, y), axis=1, keepdims=True) @ np.ones((1, y.shape[1]))
        return cp.sum(cp.log_sum_exp(rivals, axis=1) if trial["loss"] == "log" else cp.max(rivals + 1 - y, axis=1))
    if trial["loss"] == "log":
        return cp.sum(cp.logistic(-cp.multiply(y, z)))
    excess = cp.pos(cp.abs(y - z) - trial["epsilon"] if trial["regression"] else 1 - cp.multiply(y, z))
    return cp.sum(cp.square(excess) if trial["loss"] == "squared" else excess)


def softmax_minimum(trial: Trial, x: Array, y: Array) -> float:
    """Damped Newton steps. Under L1, |w| is smoothed to hypot(w, width), and the width falls."""
    x = np.hstack([x, np.ones((len(x), 1))])
    shape = x.shape[1], y.shape[1]
    penalised = np.repeat(np.arange(shape[0]) < shape[0] - 1, shape[1])

    def log_probabilities(w: Array) -> Array:
        z = x @ w.reshape(shape)
        return z - np.logaddexp.reduce(z, axis=1, keepdims=True)

    def objective(w: Array, width: float) -> float:
        penalty = np.hypot(w, width) if trial["l1"] else w * w / 2
        return float(penalty @ penalised - trial["c"] * np.sum(log_probabilities(w) * y))

    w = np.zeros(len(penalised))
    for width in 10.0 ** -np.arange(13):
        for _ in range(100):
            p, size = np.exp(log_probabilities(w)), np.hypot(w, width)
            slope, curvature = (w / size, width**2 / size**3) if trial["l1"] else (w, np.ones_like(w))
            gradient = slope * penalised + trial["c"] * (x.T @ (p - y)).ravel()
            blocks = p[:, :, None] * (np.eye(shape[1]) - p[:, None, :])
            hessian = trial["c"] * np.einsum("ij,il,icd->jcld", x, x, blocks, optimize=True).reshape(len(w), -1)
            hessian += np.diag(curvature * penalised + 1e-14 * np.abs(np.diag(hessian)) + 1e-30)
            step, before = np.linalg.solve(hessian, gradient), objective(w, width)
            lower = next((w - step / 2**k for k in range(60) if objective(w - step / 2**k, width) < before), None)
            if lower is None:
                break
            w = lower
    return objective(w, 0)


def minimum(trial: Trial, x: Array, y: Array) -> float:
    x = x - np.median(x, axis=0)
    c = trial["c"]
    if trial["regression"] and trial["loss"] == "squared" and not trial["l1"] and trial["epsilon"] == 0:
        x, y = x - x.mean(axis=0), y[:, 0] - y.mean()
        u, s, vt = np.linalg.svd(x, full_matrices=False)
        w = vt.T @ (s / (s * s + 0.5 / c) * (u.T @ y))
        return float(w @ w / 2 + c * np.sum((x @ w - y) ** 2))
    best = np.inf
    if trial["loss"] == "log" and y.shape[1] > 1 and x.shape[1] < 20:
        return softmax_minimum(trial, x, y)
    if trial["regression"] and not trial["l1"] and x.shape[1] > len(x):  # The shortest exact fit may be the best.
        centred, targets = x - x.mean(axis=0), y - y.mean()
        w = np.linalg.lstsq(centred, targets, rcond=1e-12)[0]
        best = float(np.sum(w * w) / 2 + c * loss(trial, cp.Constant(centred @ w), targets).value)
    # A second try scales the features, and the objective by what the first found. If both fail, a third takes shorter steps.
    for attempt in range(3):
        if attempt == 2 and np.isfinite(best):
            break
        options = {"tol_gap_abs": 1e-14, "tol_gap_rel": 1e-10, "tol_feas": 1e-11} if attempt < 2 else {"max_step_fraction": 0.7}
        scale = np.maximum(x.std(axis=0), 1) ** (0, 1, 0.5)[attempt]
        v, b = cp.Variable((x.shape[1], y.shape[1])), cp.Variable((1, y.shape[1]))
        weights = cp.multiply(1 / scale[:, None], v)
        penalty = cp.sum(cp.abs(weights)) if trial["l1"] else cp.sum_squares(weights) / 2
        objective = penalty + c * loss(trial, (x / scale) @ v + np.ones((len(x), 1)) @ b, y)
        try:
            cp.Problem(cp.Minimize(objective / min(best, max(c, 1)))).solve(solver="CLARABEL", **options)
        except cp.SolverError:
            continue
        if v.value is not None and trial["regression"] and x.shape[1] > len(x):  # The solver leaves errors in an exact fit.
            best, solution = min(best, float(objective.value)), v.value
            v.value = solution + np.linalg.lstsq(x / scale, y - (x / scale) @ solution - b.value, rcond=1e-12)[0]
            best, v.value = min(best, float(objective.value)), solution
        for _ in range(12 if v.value is not None else 0):  # A longer point clears rows that are just inside the margin.
            best = min(best, float(objective.value))
            v.value, b.value = v.value * (1 + 1e-7), b.value * (1 + 1e-7)
    return best


def optimum(trial: Trial) -> float:
    x = np.array(trial["x"], np.float32).astype(float).reshape(-1, trial["dim"])
    y = np.array(trial["y"])
    if trial["regression"]:
        return minimum(trial, x, y[:, None].astype(float))
    marks = np.eye(y.max() + 1)[y]
    if trial["loss"] == "max-margin" or (trial["loss"] == "log" and y.max() > 1):
        return minimum(trial, x, marks)
    return sum(minimum(trial, x, 2 * marks[:, [k]] - 1) for k in range(int(y.max() == 1), y.max() + 1))


if __name__ == "__main__":
    with open(sys.argv[1]) as file:
        print(json.dumps({trial["name"]: float(f"{optimum(trial):.10g}") for trial in json.load(file)}, indent=0))
