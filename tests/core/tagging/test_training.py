import numpy as np
import pytest
from numpy.testing import assert_allclose

import bnstudio as bn
from tests.core.tagging.synthetic_corpus import build_random_sentences
from tests.support import get_corpus_path


def test_empty_corpus_is_rejected():
    with pytest.raises(bn.DataError, match="empty"):
        bn.train_tagger([])


def test_untagged_corpus_is_rejected():
    with pytest.raises(bn.DataError, match="No sentence has a tag"):
        bn.train_tagger([["just", "words"]])


def test_invalid_tag_sequence_is_repaired_with_a_warning():
    result = bn.train_tagger([[("a", "O"), ("b", "I-X"), ("c", "B-X")]])
    assert result.tagger.tag(["a", "b", "c"]) == ["O", "B-X", "B-X"]
    [warning] = result.warnings
    assert "repaired" in warning


def test_partly_tagged_sentence_is_dropped_with_a_warning():
    result = bn.train_tagger([[("a", "O"), ("b", "B-X")], [("a", "_"), ("b", "B-Y")]])
    assert result.tagger.tags == ("B-X", "O")
    [warning] = result.warnings
    assert "Left out 1 sentence" in warning


def test_penalty_shrinks_only_the_weights_of_its_group():
    tagger = bn.train_tagger(build_random_sentences(0), penalty={"transitions": 1e6}).tagger
    allowed_transitions = np.nan_to_num(tagger.transitions, neginf=0)
    assert np.abs(allowed_transitions).max() < 1e-3
    assert tagger.model.weights.max() > 1e-3


def test_example_tagger_matches_training_on_its_corpus():
    corpus_path = bn.example("pump").with_name("work-orders.conll")
    trained_tagger = bn.train_tagger(corpus_path).tagger
    example_tagger = bn.load_tagger(corpus_path.with_suffix(".bntag"))
    assert_allclose(trained_tagger.model.weights, example_tagger.model.weights, atol=0.05)


@pytest.mark.parametrize(
    ("path_pattern", "templates", "min_accuracy"),
    [
        pytest.param("conll2000/{}.txt.gz", "chunking", 0.959, marks=pytest.mark.slow),
        ("ud/fr_sequoia-ud-{}.conllu.gz", "default", 0.975),
    ],
)
def test_accuracy_on_public_corpus(path_pattern, templates, min_accuracy):
    training_path = get_corpus_path(path_pattern.format("train"), "sequences")
    test_path = get_corpus_path(path_pattern.format("test"), "sequences")
    tagger = bn.train_tagger(training_path, templates=templates).tagger
    assert bn.score_tagger(tagger, test_path).accuracy > min_accuracy
