import pytest

import bnstudio as bn
from bnstudio.core.tagging.corpus_files import format_corpus, parse_corpus

COLUMN_TEXT = "# SYM O\n200 CD B-NP\n\nIt PRP B-NP\n# SYM O\n\n"
CONLLU_TEXT = """# text = du 10 000 #
1-2\tdu\t_\t_\t_\t_\t_\t_\t_\t_
1\tde\tde\tADP\t_\t_\t3\tcase\t_\t_
2\tle\tle\tDET\t_\t_\t3\tdet\t_\t_
2.1\test\têtre\tAUX\t_\t_\t_\t_\t_\t_
3\t10 000\t10 000\tNUM\t_\t_\t0\troot\t_\t_
4\t#\t#\tSYM\t_\t_\t3\tdep\t_\t_

# the end
"""
COLUMN_VARIANTS = {
    "spaces": COLUMN_TEXT,
    "tabs": COLUMN_TEXT.replace(" ", "\t"),
    "aligned": COLUMN_TEXT.replace(" ", "   "),
    "stray-whitespace": COLUMN_TEXT.replace("\n\n", "\n \t \n\n").replace("O\n", "O  \n"),
    "crlf": COLUMN_TEXT.replace("\n", "\r\n"),
    "no-final-newline": COLUMN_TEXT.strip(),
    "byte-order-mark": "\ufeff" + COLUMN_TEXT,
    "document-marker": "-DOCSTART- -X- O\n\n# id = 1\n" + COLUMN_TEXT,
    "header": "word pos chunk\n" + COLUMN_TEXT,
}


def get_sentence_lengths(corpus):
    return [len(words) for words in corpus.words]


@pytest.mark.parametrize("variant", COLUMN_VARIANTS)
def test_variants_of_a_column_file_give_the_same_corpus(tmp_path, variant):
    path = tmp_path / "corpus.txt"
    path.write_bytes(COLUMN_VARIANTS[variant].encode())
    corpus = bn.read_corpus(path)
    assert corpus.words == [("#", "200"), ("It", "#")]
    assert corpus.tags == [("O", "B-NP"), ("B-NP", "O")]
    assert corpus.extra_columns == ("column2",)


def test_column_file_round_trips():
    assert format_corpus(parse_corpus(COLUMN_TEXT)) == COLUMN_TEXT


def test_conllu_comments_multiword_tokens_and_empty_nodes_are_not_tokens():
    assert parse_corpus(CONLLU_TEXT).words == [("de", "le", "10 000", "#")]


def test_conllu_has_no_extra_columns():
    assert parse_corpus(CONLLU_TEXT).extra_columns == ()


def test_token_line_number_counts_non_token_lines():
    [sentence] = parse_corpus(CONLLU_TEXT).sentences
    assert sentence.get_line_number(2) == 6


def test_conllu_round_trips_except_for_changed_tags():
    corpus = parse_corpus(CONLLU_TEXT).with_tags({0: ["ADP", "X", "NUM", "SYM"]})
    assert format_corpus(corpus) == CONLLU_TEXT.replace("DET", "X")


@pytest.mark.parametrize("column", ["deprel", 8])
def test_tag_column_is_selected_by_name_or_position(column):
    corpus = parse_corpus(CONLLU_TEXT).with_tag_column(column)
    assert corpus.tags == [("case", "det", "root", "dep")]


def test_column_of_token_ids_is_not_read_as_words():
    assert parse_corpus("1\tIt\tO\n2\tran\tB-VP\n").words == [("It", "ran")]


def test_spreadsheet_quotes_and_empty_cells_are_normalised():
    corpus = parse_corpus('Word\tEntity\t\n#a=b\tO\t\n""""\t\t\nis\t\t\n\t\t\nx\tO\t\n')
    assert corpus.words == [("#a=b", '"', "is"), ("x",)]
    assert corpus.tags == [("O", "_", "_"), ("O",)]


def test_column_of_sentence_numbers_is_rejected():
    with pytest.raises(bn.BnError, match="words first"):
        parse_corpus("Sentence\tWord\tTag\n1\tOil\tB-P\n1\tis\tO\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (COLUMN_TEXT + "oops NN\n", "line 7: This line has 2 columns, and most have 3"),
        (CONLLU_TEXT.replace("\tdep\t", "\t"), "line 7"),
        (" \n\n", "empty"),
        ("# only = comments\n", "no tokens"),
    ],
)
def test_malformed_corpus_error_names_the_cause(tmp_path, text, message):
    path = tmp_path / "corpus.txt"
    path.write_text(text, encoding="utf-8")
    with pytest.raises(bn.FileError, match=message):
        bn.train_tagger(path)


@pytest.mark.parametrize(
    "text",
    ["pump is noisy\nseal is dry\n", "PUMP IS NOISY\nSEAL IS DRY\n", "It ran .\nIt died .\n"],
)
def test_prose_with_equal_line_lengths_is_detected_as_text(text):
    assert get_sentence_lengths(parse_corpus(text)) == [3, 3]


@pytest.mark.parametrize(
    "text", ["Leak at pump 2\nNoise at pump 3\n", "1\tNo leaks here\n2\tOil is dark\n"]
)
def test_numbered_prose_is_detected_as_text(text):
    assert get_sentence_lengths(parse_corpus(text)) == [4, 4]
