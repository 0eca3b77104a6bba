"""The shared array functions."""

import math

import numpy as np
import pytest
from pytest import approx

from bnstudio.core.utils.array_types import compute_normal_mass, compute_offsets, make_read_only


@pytest.mark.parametrize(("lengths", "expected"), [([], [0]), ([2, 0, 3], [0, 2, 2, 5])])
def test_offsets_are_cumulative_lengths_from_zero(lengths, expected):
    assert compute_offsets(lengths).tolist() == expected


def test_normal_mass_keeps_its_precision_in_both_tails():
    masses = compute_normal_mass(np.array([10, -np.inf]), np.array([np.inf, -10]))
    expected = math.erfc(10 / math.sqrt(2)) / 2
    assert masses == approx([expected, expected], rel=1e-12, abs=0)


def test_read_only_array_rejects_assignment():
    array = make_read_only(np.zeros(1))
    with pytest.raises(ValueError, match="read-only"):
        array[0] = 1
