"""Trains a pipeline on Fisher's irises, and exports it to iris.json."""

from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from marginal_export import export

iris = load_iris()
x, y = iris.data, iris.target_names[iris.target]
model = make_pipeline(StandardScaler(), PCA(3), SVC(probability=True, random_state=0)).fit(x, y)
export(model, x[::10], "iris.json")
