import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

import bnstudio as bn
from tests.core.tagging.synthetic_corpus import build_random_sentences

WORDS = ["a", "名", "never seen", "e"]
ALL_SEQUENCES = 1000  # More than any sentence in these tests has.


@pytest.fixture(scope="module")
def sequences(bio_tagger):
    return bio_tagger.best(WORDS, ALL_SEQUENCES)


def test_sequence_probabilities_sum_to_one(sequences):
    assert sum(sequence.probability for sequence in sequences) == approx(1)


def test_tag_and_apply_return_the_most_probable_sequence(bio_tagger, sequences):
    assert bio_tagger.tag(WORDS) == sequences[0].tags
    assert bio_tagger.apply([WORDS]).tags == [tuple(sequences[0].tags)]


def test_marginals_match_enumeration(bio_tagger, sequences):
    expected = np.zeros((len(WORDS), len(bio_tagger.tags)))
    for tags, probability in sequences:
        for index, tag in enumerate(tags):
            expected[index, bio_tagger.tags.index(tag)] += probability
    assert_allclose(bio_tagger.marginals(WORDS), expected, atol=1e-12)


@pytest.mark.parametrize("prefixes", ["BIIB", "BIES", "BILU"])
def test_every_sequence_is_valid_in_the_scheme(prefixes):
    tagger = bn.train_tagger(build_random_sentences(3, prefixes)).tagger
    assert tagger.scheme.prefixes == prefixes
    for tags, _ in tagger.best(["e", "名", "e"], ALL_SEQUENCES):
        assert tagger.scheme.repair_tags(tags) == tuple(tags)


def test_completion_keeps_a_fixed_span_without_extending_it(bio_tagger):
    tags, _ = bio_tagger.complete_tags(["名"] * 4, ["_", "B-année", "_", "_"])
    assert tags[1] == "B-année"
    assert tags[2] != "I-année"


def test_empty_input_gives_no_tags(bio_tagger):
    assert bio_tagger.tag([]) == []
    assert bio_tagger.apply("").tags == []


def test_apply_keeps_empty_sentences(bio_tagger):
    result = bio_tagger.apply([[], ["zz", "yy"], []])
    assert [len(tags) for tags in result.tags] == [0, 2, 0]
