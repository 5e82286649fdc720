"""Writes predictions in the form that the Kaggle competitions take."""

import numpy as np
import pandas as pd


def results_to_csv(y_test, file_name="submission.csv"):
    """For example: results_to_csv(model.predict(test_rows), "mnist.csv")"""
    labels = np.ravel(y_test).astype(int)
    pd.DataFrame({"Id": np.arange(1, len(labels) + 1), "Category": labels}).to_csv(file_name, index=False)
