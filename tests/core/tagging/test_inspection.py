import math

import pytest
from pytest import approx

import bnstudio as bn


@pytest.fixture(scope="module")
def explanation(bio_tagger):
    return bn.why_tagged(bio_tagger, ["a", "名", "never seen", "e"], 1)


@pytest.fixture(scope="module")
def weights_by_feature(bio_tagger):
    return dict(bn.strongest_features(bio_tagger, "B-地名", 1000))


def test_contributions_sum_to_the_log_odds(explanation):
    log_odds = math.log(explanation.probability / explanation.rival_probability)
    assert sum(weight for _, weight in explanation.reasons) == approx(log_odds)


def test_explanation_names_the_attribute_of_the_word(explanation):
    assert "word[0] = 名" in dict(explanation.reasons)


def test_feature_weights_keep_their_signs(weights_by_feature):
    assert weights_by_feature["word[0] = 名"] > 0
    assert min(weights_by_feature.values()) < 0


def test_strongest_features_are_in_descending_order(weights_by_feature):
    weights = list(weights_by_feature.values())
    assert weights == sorted(weights, reverse=True)
