"""Fixtures for the tests of the data workspace."""

import numpy as np
import pandas as pd
import pytest

import bnstudio as bn


@pytest.fixture
def cases_path(asia, tmp_path):
    """Return a CSV file of 3,000 cases from the Asia network, with 5% missing values."""
    bn.save_sample(asia.network, 3000, tmp_path / "cases.csv", missing=0.05)
    return tmp_path / "cases.csv"


@pytest.fixture
def disc(launch, tmp_path):
    """Return a window with 150 points in the unit square, labelled as inside or outside a disc."""
    points = np.random.default_rng(0).random((150, 2))
    radii = np.hypot(*(points - 0.5).T)
    sides = np.where(radii < 0.39, "in", "out")
    frame = pd.DataFrame({"x": points[:, 0], "y": points[:, 1], "side": sides})
    frame.to_csv(tmp_path / "disc.csv", index=False)

    driver = launch()
    driver.open_file(tmp_path / "disc.csv")
    return driver
