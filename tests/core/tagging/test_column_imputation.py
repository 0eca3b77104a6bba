import pytest

import bnstudio as bn


@pytest.fixture(scope="module")
def chunker(tmp_path_factory):
    """Return a tagger that reads only the part of speech in column 2."""
    sentences = [
        [("dogs", "N", "B-NP"), ("barked", "V", "O")],
        [("jumped", "V", "O"), ("cats", "N", "B-NP")],
    ]
    template_path = tmp_path_factory.mktemp("chunker") / "templates.txt"
    template_path.write_text("column2[0]")
    return bn.train_tagger(sentences, templates=template_path).tagger


def test_missing_column_is_imputed_with_a_warning(chunker):
    result = chunker.apply("walked cats")
    assert result.tags == [("O", "B-NP")]
    assert "column2" in result.warnings[0]


def test_supplied_column_is_used_and_not_overwritten(chunker):
    result = chunker.apply([[("cats", "V"), ("walked", "N")]])
    assert result.tags == [("O", "B-NP")]
    assert result.corpus.get_cells("column2") == ["V", "N"]
    assert result.warnings == ()
