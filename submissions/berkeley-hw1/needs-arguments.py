import argparse

from scipy.io import loadmat

parser = argparse.ArgumentParser()
parser.add_argument("dataset")
print(loadmat(f"data/{parser.parse_args().dataset}_data.mat")["training_data"].shape)
