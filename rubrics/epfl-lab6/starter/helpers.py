"""The lab's data sets. Each function returns 100 rows of two features, and labels 0 and 1."""

from sklearn import datasets


def get_simple_dataset():
    """Two blobs that a line can separate."""
    return datasets.make_blobs(n_samples=100, centers=2, center_box=(0, 10), random_state=1)


def get_circle_dataset():
    """One noisy ring inside another."""
    return datasets.make_circles(n_samples=100, factor=0.5, noise=0.05, random_state=0)


def get_iris_dataset():
    """Sepal and petal length of versicolor (0) and virginica (1)."""
    features, species = datasets.load_iris(return_X_y=True)
    kept = species > 0
    return features[kept][:, [0, 2]], species[kept] - 1
