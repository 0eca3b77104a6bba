"""Synthetic data sets for the tests of model comparison."""

import numpy as np
import pandas as pd

DISC_RADIUS = 0.39

FAST_SEARCH = {"learned": {"search": "hill-climbing"}}
"""A value of `fixed` that shortens the structure search."""


def make_disc_data(row_count=300):
    """Return uniform points in the unit square, labelled by whether they are in a central disc."""
    x, y = np.random.default_rng(0).random((row_count, 2)).T
    is_inside = np.hypot(x - 0.5, y - 0.5) < DISC_RADIUS
    return pd.DataFrame({"x": x, "y": y, "inside": np.where(is_inside, "in", "out")})


def make_linear_data(row_count=200, seed=0):
    """Return samples of y = 100 + 3 x + 2 [group is "b"], with noise of standard deviation 0.5."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=row_count)
    group = rng.choice(["a", "b"], row_count)
    y = 100 + 3 * x + 2 * (group == "b") + rng.normal(0, 0.5, row_count)
    return pd.DataFrame({"x": x, "group": group, "y": y})


def make_noise_data(row_count, feature_count):
    """Return Gaussian features x0, x1 and so on, and a binary label y that is independent."""
    rng = np.random.default_rng(0)
    data = {f"x{index}": rng.normal(size=row_count) for index in range(feature_count)}
    data["y"] = rng.choice(["a", "b"], row_count)
    return data
