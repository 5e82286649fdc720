import numpy as np

print(np.load("../data/mnist-data.npz")["training_data"].shape)
