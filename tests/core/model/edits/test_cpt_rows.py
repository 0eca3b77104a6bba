import numpy as np
import pytest

import bnstudio as bn
from bnstudio.core.model.edits import cpt_rows


@pytest.fixture
def rows():
    return np.array([[0.7, 0.9, 0.0], [1.0, 1.0, 2.0], [0.0, 0.0, 0.0]])


def select_cell(row, column):
    selection = np.zeros((3, 3), bool)
    selection[row, column] = True
    return selection


def select_all():
    return np.ones((3, 3), bool)


def test_complement_is_exact(rows):
    assert cpt_rows.fill_complement(rows, select_cell(0, 1))[0].tolist() == [0.7, 0.3, 0]


def test_negative_complement_raises(rows):
    with pytest.raises(bn.ModelError, match="more than 1"):
        cpt_rows.fill_complement(rows, select_cell(1, 1))


def test_normalising_skips_rows_of_zeros(rows):
    normalised = cpt_rows.normalise_selected_rows(rows, select_all())
    assert normalised[1:].tolist() == [[0.25, 0.25, 0.5], [0, 0, 0]]


def test_only_selected_rows_become_uniform(rows):
    edited = cpt_rows.make_rows_uniform(rows, select_cell(0, 1))
    assert edited.tolist() == [[1 / 3] * 3, *rows[1:].tolist()]


def test_fill_down_copies_first_selected_row(rows):
    assert cpt_rows.fill_down(rows, select_all()).tolist() == [[0.7, 0.9, 0]] * 3
