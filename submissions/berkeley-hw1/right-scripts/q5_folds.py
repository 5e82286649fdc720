import numpy as np
from sklearn.svm import LinearSVC

from tools import load, percent_wrong, xy

table, _ = load("spam")
size = len(table) // 5
cs = [1e-4, 1e-2, 1, 100, 10000]
right = np.zeros((5, len(cs)))
for k in range(5):
    held = table[k * size : (k + 1) * size]
    rest = np.vstack([table[: k * size], table[(k + 1) * size :]])
    for j, c in enumerate(cs):
        right[k, j] = 100 - percent_wrong(LinearSVC(C=c).fit(*xy(rest)), *xy(held))
for c, mean in zip(cs, right.mean(axis=0)):
    print("C=%g  %.2f%%" % (c, mean))
optimal_C = cs[right.mean(axis=0).argmax()]
