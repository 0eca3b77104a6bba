import pytest
from pytest import approx

import bnstudio as bn


@pytest.fixture(scope="module")
def tagger():
    sentence = [("a", "B-X"), ("b", "I-X"), ("c", "O"), ("d", "B-Y")]
    return bn.train_tagger([sentence] * 3).tagger


@pytest.fixture(scope="module")
def score(tagger):
    """Return the score of a sentence in which the tagger merges the first two spans."""
    return bn.score_tagger(tagger, [[("a", "B-X"), ("b", "B-X"), ("c", "O"), ("d", "B-Y")]])


def test_accuracy_counts_tokens(score):
    assert score.accuracy == approx(3 / 4)


def test_precision_recall_and_f1_count_whole_spans(score):
    assert score.total_counts.precision == approx(1 / 2)
    assert score.total_counts.recall == approx(1 / 3)
    assert score.f1 == approx(0.4)


def test_each_label_is_scored_separately(score):
    assert score.labels["X"].f1 == 0
    assert score.labels["Y"].f1 == 1


def test_mistakes_list_the_mistagged_tokens(score):
    assert score.mistakes == [(0, 1, "B-X", "I-X")]


def test_corpus_with_a_disjoint_tag_set_is_rejected(tagger):
    with pytest.raises(bn.DataError, match="another column"):
        bn.score_tagger(tagger, [[("a", "NOUN")]])


def test_holdout_f1_of_the_example_corpus_is_high_but_imperfect():
    corpus_path = bn.example("pump").with_name("work-orders.conll")
    assert 0.8 < bn.validate_tagger(corpus_path).f1 < 1
