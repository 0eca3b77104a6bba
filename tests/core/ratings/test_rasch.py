import itertools

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import integrate, stats
from scipy.special import expit

import bnstudio as bn
from tests.support import get_corpus_path

# Bock and Lieberman (1970), section 6 of the LSAT: the frequency of each pattern of responses to
# five items, from 00000 to 11111.
LSAT_FREQUENCIES = [
    3, 6, 2, 11, 1, 1, 3, 4, 1, 8, 0, 16, 0, 3, 2, 15,
    10, 29, 14, 81, 3, 28, 15, 80, 16, 56, 21, 173, 11, 61, 28, 298,
]  # fmt: skip
LSAT_LOG_LIKELIHOOD = -2466.938


@pytest.fixture(scope="module")
def responses():
    """Return the responses of 300 people to six items as words, with 20% missing."""
    rng = np.random.default_rng(0)
    uniforms = rng.random((300, 6))
    abilities = rng.normal(size=(300, 1))
    difficulties = np.linspace(-1, 1, 6)
    is_correct = uniforms < expit(1.5 * (abilities - difficulties))
    frame = pd.DataFrame(np.where(is_correct, "Right", "wrong"), columns=list("abcdef"))
    return frame.mask(rng.random(is_correct.shape) < 0.2)


@pytest.fixture(scope="module")
def result(responses):
    return bn.ability(responses.assign(easy="right"))


def test_lsat_fit_matches_published_values():
    patterns = pd.DataFrame(itertools.product((0, 1), repeat=5), columns=list("ABCDE"))
    result = bn.ability(patterns.assign(NumCases=LSAT_FREQUENCIES))

    expected_difficulties = [-3.6153, -1.3224, -0.3176, -1.7301, -2.7802]
    expected_errors = [0.3266, 0.1422, 0.0977, 0.1691, 0.2510]
    assert result.log_likelihood == approx(LSAT_LOG_LIKELIHOOD, abs=5e-4)
    assert result.slope == approx(0.7551, abs=5e-4)
    assert list(result.difficulty.values()) == approx(expected_difficulties, abs=1e-4)
    assert list(result.difficulty_se.values()) == approx(expected_errors, abs=1e-4)


def test_public_lsat_file_matches_published_log_likelihood():
    result = bn.ability(bn.read_table(get_corpus_path("lsat6.csv", "ratings")))
    assert result.log_likelihood == approx(LSAT_LOG_LIKELIHOOD, abs=5e-4)
    assert len(result.ability) == 1000


def test_posterior_ability_matches_numerical_integration(responses, result):
    first_responses = responses.iloc[0].dropna().to_dict()

    def compute_integrand(ability, power):
        density = stats.norm.pdf(ability)
        for item, response in first_responses.items():
            probability = result.compute_characteristic_curve(item, ability)
            density *= probability if response == "Right" else 1 - probability
        return ability**power * density

    def integrate_moment(power):
        value, _ = integrate.quad(compute_integrand, -8, 8, args=(power,))
        return value

    normaliser = integrate_moment(0)
    mean = integrate_moment(1) / normaliser
    variance = integrate_moment(2) / normaliser - mean**2
    assert result.ability[0] == approx(mean, abs=1e-5)
    assert result.ability_se[0] ** 2 == approx(variance, abs=1e-5)


def test_item_that_everyone_answers_correctly_is_dropped_with_a_warning(result):
    assert "easy" not in result.difficulty
    assert "'easy'" in result.warnings[0]


def test_non_binary_response_is_rejected(responses):
    invalid_responses = responses.assign(a=["partly", *responses["a"][1:]])
    with pytest.raises(bn.DataError, match="'partly' in row 1"):
        bn.ability(invalid_responses)
