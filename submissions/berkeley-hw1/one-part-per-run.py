import argparse

import numpy as np
from scipy.io import loadmat
from sklearn.svm import LinearSVC

mat = loadmat("data/spam_data.mat")
order = np.random.permutation(len(mat["training_data"]))
x, y = mat["training_data"][order], mat["training_labels"].ravel()[order]

parser = argparse.ArgumentParser()
parser.add_argument("--question", type=int, required=True)
args = parser.parse_args()
if args.question == 3:
    for n in [100, 200, 500, 1000, 2000, 4138]:
        print(n, LinearSVC().fit(x[:n], y[:n]).score(x[4138:], y[4138:]))
elif args.question == 5:
    fold = np.arange(len(x)) % 5
    cs, means = [0.0001, 1], []
    for c in cs:
        models = [LinearSVC(C=c).fit(x[fold != k], y[fold != k]) for k in range(5)]
        means.append(np.mean([model.score(x[fold == k], y[fold == k]) for k, model in enumerate(models)]))
    print(means)
    print(cs[np.argmax(means)])
