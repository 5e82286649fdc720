from sklearn.svm import SVC

from tools import load, xy

table, _ = load("mnist")
val, train = xy(table[:10000], 255), xy(table[10000:12000], 255)
best_c, best_score = 1, 0
for c in (0.003, 0.03, 0.3):
    score = SVC(kernel="linear", C=c).fit(*train).score(*val)
    print(c, score)
    if score > best_score:
        best_c, best_score = c, score
print("highest accuracy %.4f with C=%g" % (best_score, best_c))
