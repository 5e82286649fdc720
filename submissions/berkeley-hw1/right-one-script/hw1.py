import os
import random

import matplotlib.pyplot as plt
import numpy as np
from scipy import io
from sklearn import metrics, svm


class Task:
    def __init__(self, name, n_val):
        mat = io.loadmat(os.path.join(os.path.dirname(__file__), "data", name + "_data.mat"))
        self.name, self.test = name, mat["test_data"]
        self.x, self.y = mat["training_data"], mat["training_labels"].flatten()
        rows = list(range(len(self.y)))
        random.shuffle(rows)
        self.val, self.train = rows[:n_val], rows[n_val:]
        sample = self.x[self.train[:1000]].astype(np.float32)
        self.mean, self.std = sample.mean(0), sample.std(0) + 1e-3
        self.x_val = self.scaled(self.x[self.val])

    def scaled(self, x):
        return (x - self.mean) / self.std

    def fit(self, rows, c=1):
        self.model = svm.SVC(C=c, kernel="linear").fit(self.scaled(self.x[rows]), self.y[rows])

    def accuracy(self, rows):
        x = self.x_val if rows is self.val else self.scaled(self.x[rows])
        return metrics.accuracy_score(self.y[rows], self.model.predict(x))


def cross_validate(task, c):
    folds = np.array_split(task.train + task.val, 5)
    total = 0
    for k in range(5):
        task.fit(np.concatenate(folds[:k] + folds[k + 1 :]), c)
        total += task.accuracy(folds[k])
    return total / 5


def main():
    mnist, cifar, spam = Task("mnist", 10000), Task("cifar10", 5000), Task("spam", 1034)
    _, axes = plt.subplots(1, 3)
    for ax, task, more in zip(axes, (mnist, cifar, spam), ([5000, 10000], [5000], [len(spam.train)])):
        for n in [100, 200, 500, 1000, 2000] + more:
            rows = random.sample(task.train, n)
            task.fit(rows)
            ax.scatter(n, 1 - task.accuracy(rows), c="b")
            ax.scatter(n, 1 - task.accuracy(task.val), c="r")
        ax.set_title(task.name)
    plt.show()

    results = {c: cross_validate(spam, c) for c in (1, 0.001, 0.1)}
    coarse = max(results, key=results.get)
    print(results, "\nbest C so far:", coarse)
    results = {c: cross_validate(spam, c) for c in (coarse / 2, coarse, coarse * 2)}
    print(results, "\nbest C:", max(results, key=results.get))

    tried = []
    for c in (1e-3, 1e-2, 1e-1):
        mnist.fit(mnist.train[:3000], c)
        tried.append((mnist.accuracy(mnist.val), c))
    print(tried)
    print(f"We choose C = {max(tried)[1]}")

    for task in (mnist, cifar, spam):
        labels = task.model.predict(task.scaled(task.test))
        rows = np.c_[1 : len(labels) + 1, labels]
        np.savetxt(f"kaggle_{task.name}.csv", rows, "%d", ",", header="Id,Category", comments="")


main()
