import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def clustered_table():
    """Return three Gaussian clusters of 120, 80 and 40 rows, with their labels in "kind"."""
    rng = np.random.default_rng(0)
    clusters = np.repeat([0, 1, 2], [120, 80, 40])
    centres = np.array([[0, 0, 0], [8, 0, 50], [0, 8, 100]])
    values = centres[clusters] + rng.normal(size=(len(clusters), 3)) * [1, 1, 6]
    labels = np.array(["a", "b", "c"])[clusters]
    return pd.DataFrame(values, columns=["x0", "x1", "x2"]).assign(kind=labels)
