import pytest

import bnstudio as bn
from bnstudio.core.tagging.corpus_files import parse_corpus

UNTAGGED_CORPUS = parse_corpus("Oil\t_\nleaks\t_")
TAGGED_CORPUS = parse_corpus("Oil\tNN\nleaks\tVBZ")


@pytest.fixture
def config():
    return bn.Project().tagging.with_sentence_labels(UNTAGGED_CORPUS, 0, ["B-P", "O"])


def test_labels_apply_to_the_sentence_that_they_were_given_for(config):
    assert config.apply_labels(UNTAGGED_CORPUS).tags == [("B-P", "O")]
    assert config.count_unmatched_sentences(UNTAGGED_CORPUS) == 0


def test_labels_match_a_corpus_that_already_contains_them(config):
    labelled_corpus = config.apply_labels(UNTAGGED_CORPUS)
    assert config.count_unmatched_sentences(labelled_corpus) == 0


def test_labels_do_not_overwrite_different_tags_on_the_same_words(config):
    assert config.apply_labels(TAGGED_CORPUS).tags == TAGGED_CORPUS.tags
    assert config.count_unmatched_sentences(TAGGED_CORPUS) == 1


def test_rule_with_an_unknown_state_is_rejected():
    project = bn.load(bn.example("pump"))
    with pytest.raises(bn.BnError, match="no state"):
        project.with_tagging(rules=[bn.Rule(tag="X", node="Dark oil", state="green")])
