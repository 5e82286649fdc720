import matplotlib.pyplot as plt
from sklearn.svm import SVC, LinearSVC

from save_csv import results_to_csv
from tools import load, percent_wrong, xy

SIZES = [100, 200, 500, 1000, 2000]


def curve(name, n_val, sizes, clf, scale):
    table, test = load(name)
    val, train = xy(table[-n_val:], scale), table[:-n_val]
    errors = {"train": [], "val": []}
    for n in sizes:
        x, y = xy(train[:n], scale)
        clf.fit(x, y)
        errors["train"].append(round(percent_wrong(clf, x, y), 2))
        errors["val"].append(round(percent_wrong(clf, *val), 2))
    plt.figure()
    for label, values in errors.items():
        plt.semilogx(sizes, values, "o-", label=label)
    plt.legend()
    plt.savefig(name + ".png")
    plt.close()
    results_to_csv(clf.predict(test / scale))


if __name__ == "__main__":
    curve("mnist", 10000, SIZES + [5000, 10000], SVC(kernel="linear"), 255)
    curve("spam", 1035, SIZES + [4137], LinearSVC(), 1)
    curve("cifar10", 5000, SIZES + [5000], SVC(kernel="linear"), 255)
