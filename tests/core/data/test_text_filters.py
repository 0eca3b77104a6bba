from bnstudio.core.data.text_filters import QuoteEscaper


def test_quoted_cell_may_span_blocks():
    blocks = ['a,"one\n', "two\n", '""b"" c","d" e\n']
    escaper = QuoteEscaper(",")
    escaped_blocks = [escaper.escape_cells(block) for block in blocks]
    assert escaped_blocks == [*blocks[:2], '""b"" c","""d"" e"\n']
