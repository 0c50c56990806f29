"""Writes mixture.json: a mixture by scikit-learn 1.9.1, and a Fisher vector under it by scikit-image 0.26.0."""
import json
from pathlib import Path

import numpy as np
from skimage.feature import fisher_vector
from sklearn.mixture import GaussianMixture

random = np.random.default_rng(1)
clusters = [((0, 0, 1), (1, 0.5, 1), 120), ((3, 1, 0), (0.7, 1, 1.5), 80), ((0, 4, -1), (1.5, 1, 0.5), 50)]
rows = np.vstack([random.normal(mean, deviation, (n, 3)) for mean, deviation, n in clusters]).round(2)
queries = random.normal(1, 2, (20, 3)).round(2)
mixture = GaussianMixture(3, covariance_type="diag", tol=1e-12, reg_covar=0, max_iter=10_000, random_state=0).fit(rows)
answers = {
    "Rows": rows.ravel(),
    "Queries": queries.ravel(),
    "Weights": mixture.weights_,
    "Means": mixture.means_,
    "Variances": mixture.covariances_,
    "LogDensities": mixture.score_samples(queries),
    "Posteriors": mixture.predict_proba(queries).ravel(),
    "Gradients": fisher_vector(queries, mixture)[3:],  # without those by the weights
}
text = json.dumps({name: values.round(9).tolist() for name, values in answers.items()}, separators=(",", ":"))
Path(__file__).with_name("mixture.json").write_text(text + "\n")
