"""What it costs to learn a real data set. Needs scikit-learn, which ships the data.

Breast Cancer Wisconsin (Diagnostic): W. Wolberg, O. Mangasarian, N. Street and W. Street (1993),
UCI Machine Learning Repository, CC BY 4.0.
"""

import sys

import thermolearn as tl
from sklearn.datasets import load_breast_cancer

inputs, labels = load_breast_cancer(return_X_y=True)
ds = tl.run(
    "teacher-student",
    data=(inputs[::2], labels[::2]),
    test_data=(inputs[1::2], labels[1::2]),
    standardize=True,
    sweep={"learning_rate": "0.25:32:8:log", "rule": ["hebbian", "perceptron", "adatron"]},
)
tl.plot(ds, output=sys.argv[1] if len(sys.argv) > 1 else "breast_cancer.png")
