"""The peer of feature.GaussianMixture."""
from collections.abc import Iterator

from sklearn.mixture import GaussianMixture

from case import Case, Peer, peers_of


@peers_of("feature/GaussianMixture/fit/.*")
def mixture_fit(c: Case) -> Iterator[Peer]:
    """Both sides start from k-means, and stop when an iteration gains under 0.001."""
    x, mixture = c.x, GaussianMixture(c.k, covariance_type="diag", max_iter=300, random_state=0)
    yield Peer("scikit-learn", lambda: mixture.fit(x), lambda fit: fit.score(x))
