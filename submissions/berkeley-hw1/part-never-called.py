from scipy.io import loadmat
from sklearn.svm import SVC


def spam_curve():
    mat = loadmat("data/spam_data.mat")
    SVC(kernel="linear").fit(mat["training_data"], mat["training_labels"].ravel())


# spam_curve()
print("Choose a part above.")
