import pytest

from bnstudio.core.tagging.tokeniser import tokenise_text


def join_sentences(sentences):
    return [" ".join(token.word for token in tokens) for tokens in sentences]


def test_known_words_decide_abbreviations_and_clitics():
    text = "Acme Corp. doesn’t pay 1,200.50 in the U.S. (yet). L'eau cafe\u0301!\nre-run"
    sentences = tokenise_text(text, known_words={"corp.", "n't", "l'"})
    assert join_sentences(sentences) == [
        "Acme Corp. does n't pay 1,200.50 in the U.S. ( yet ) .",
        "L' eau cafe\u0301 !",
        "re-run",
    ]


def test_token_offsets_refer_to_the_original_text():
    text = "Acme Corp. doesn’t pay"
    [tokens] = tokenise_text(text, known_words={"corp.", "n't"})
    clitic = tokens[3]
    assert text[clitic.start : clitic.end] == "n’t"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Oil is\ndark", ["Oil is dark"]),
        ("Oil is\nDark", ["Oil is", "Dark"]),
        ("oil is\ndark", ["oil is", "dark"]),
        ("Oil is\n\ndark", ["Oil is", "dark"]),
    ],
)
def test_line_break_ends_a_sentence_unless_the_line_was_wrapped(text, expected):
    assert join_sentences(tokenise_text(text)) == expected
