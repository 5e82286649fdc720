"""The lab's figures."""

import matplotlib.pyplot as plt
import numpy as np

CLASSES = {"Class A": "tab:blue", "Class B": "tab:orange"}
SHOWN_PARAMETER = {"rbf": "gamma", "poly": "degree"}


def plot(X, Y, clf, show=True, dataOnly=False):
    """Draws the samples and, unless `dataOnly`, a fitted SVM's boundary, margins and support vectors."""
    X, Y = np.asarray(X), np.asarray(Y)
    _, ax = plt.subplots()
    for label, (name, color) in zip(np.unique(Y), CLASSES.items()):
        ax.scatter(*X[Y == label].T, s=20, color=color, edgecolors="black", label=name, zorder=3)
    ax.legend(loc="upper right")
    if dataOnly:
        ax.set_title("The data")
    else:
        _draw_model(ax, X, clf)
    if show:
        plt.show()


def _draw_model(ax, X, clf):
    across, up = np.meshgrid(*np.linspace(X.min(axis=0) - 1, X.max(axis=0) + 1, 100).T)
    scores = clf.decision_function(np.column_stack([across.ravel(), up.ravel()])).reshape(across.shape)
    ax.contourf(across, up, scores, levels=[-np.inf, 0, np.inf], colors=list(CLASSES.values()), alpha=0.2)
    ax.contour(across, up, scores, levels=[-1, 0, 1], colors="black", linestyles=["--", "-", "--"])
    svm = clf[-1] if hasattr(clf, "steps") else clf
    if hasattr(svm, "support_vectors_"):
        supports = svm.support_vectors_ if svm is clf else X[svm.support_]
        ax.scatter(*supports.T, s=100, facecolors="none", edgecolors="green")
    kernel = getattr(svm, "kernel", "linear")
    title = f"{kernel} kernel, C = {svm.C:g}"
    if name := SHOWN_PARAMETER.get(kernel):
        title += f", {name} = {getattr(svm, name)}"
    ax.set_title(title)


def plot_cv_result(grid, cs, gammas):
    """Draws a heat map of `grid`, which has a row for each C and a column for each gamma."""
    figure, ax = plt.subplots(figsize=(8, 8), layout="constrained")
    figure.colorbar(ax.imshow(grid), label="mean validation accuracy")
    ax.set_xticks(range(len(gammas)), [f"{gamma:g}" for gamma in gammas], rotation=90)
    ax.set_yticks(range(len(cs)), [f"{c:g}" for c in cs])
    ax.set(xlabel="gamma", ylabel="C", title="Cross-validation")
    plt.show()
