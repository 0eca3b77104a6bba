import pytest

from bnstudio.core.tagging.schemes import Span, TagScheme

BIO = TagScheme.from_tags(["B", "I", "O"])


@pytest.mark.parametrize("tags", [["N", "V", "B", "I", "O"], ["S_PUNCT", "N", "V"]])
def test_a_minority_of_span_like_tags_gives_a_token_level_scheme(tags):
    assert TagScheme.from_tags(tags) == TagScheme()


def test_inside_tag_that_continues_nothing_starts_a_span():
    spans = BIO.decode_spans(["I", "O", "B", "I", "B"])
    assert spans == [Span("", 0, 1), Span("", 2, 4), Span("", 4, 5)]


def test_applying_a_span_splits_the_span_that_it_overlaps():
    assert BIO.apply_span(["B-X", "I-X", "I-X"], Span("O", 1, 2)) == ("B-X", "O", "B-X")
