"""Evaluating formulas, and the position of each error."""

import numpy as np
import pytest
from pytest import approx

import bnstudio as bn


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 + 2 * 3 - 4 / 8", 6.5),
        ("-2^2 + 2^3^2 + 2 ** -1", 508.5),
        ("10 - 3 - 2", 5),
        ("min(3, 1, 2) + MAX(1, 2) + mean(1, 2) + abs(-1) + round(2.5)", 8.5),
        ("if 1 < 2 and not 0 then 3 else 4", 3),
        ("if (0 or 1) then 3 else 4", 3),
        ("if(0.1 + 0.2 == 0.3, 1, 2) + (0 ? 5 : 1 ? 6 : 7)", 7),
        ("if Dose rate > 1 then log(Dose rate - 1) else 9", 9),
        ('(Smoker = yes) + Smoker + (Mood < "glad") + [Dose rate]', 4),
        ("X + Normal(3, 1)", 3.5),
    ],
)
def test_expression_has_the_expected_value(network, text, expected):
    utilities = bn.set_formula(network, "U", text).compute_utilities("U")
    assert utilities.flat[0] == approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("marked_text", "reason"),
    [
        ("1 + ▸", "ends unexpectedly"),
        ("(1 + 2▸", "')' is missing"),
        ("2 ▸X", "operator is missing"),
        ("1 + ▸Norml(0, 1)", "Did you mean normal"),
        ("▸Normal(1)", "Normal(mean, sd)"),
        ("▸Normal(0, X - 1)", "no value when X = 0 to 1"),
        ("1 + ▸sqrt(-1)", "no value"),
        ("2 * ▸W", "not a parent"),
        ("▸Mood + 1", "no numbers"),
        ('Mood == ▸"mad"', "no state 'mad'"),
        ("1 < X ▸< 2", "'and'"),
        ("▸__import__('os')", "no function"),
        ("X▸.real", "cannot be used"),
        ("(" * 100 + "▸" + "(" * 900, "too deeply"),
    ],
)
def test_error_reports_its_reason_and_position(network, marked_text, reason):
    with pytest.raises(bn.FormulaError) as error_info:
        bn.set_formula(network, "Y", marked_text.replace("▸", ""))
    assert reason in error_info.value.reason
    assert error_info.value.position == marked_text.index("▸")


FUZZ_TOKENS = [
    *("X", "Smoker", "Mood", "1", "0", "1e999"),
    *("+", "-", "*", "/", "^", "(", ")", ",", "?", ":", "if", "then", "else", "==", "<"),
    *('"sad"', "yes", "Normal(", "Poisson(", "log(", "min(", "not"),
]


@pytest.mark.parametrize("seed", range(5))
def test_random_text_gives_a_normalised_cpt_or_formula_error(network, seed):
    rng = np.random.default_rng(seed)
    text_count = 600
    error_count = 0
    for _ in range(text_count):
        text = " ".join(rng.choice(FUZZ_TOKENS, rng.integers(1, 6)))
        try:
            cpt = bn.set_formula(network, "Y", text).table("Y")
        except bn.FormulaError:
            error_count += 1
        else:
            assert np.allclose(cpt.rows.sum(axis=1), 1), text
    assert 0 < error_count < text_count
