import pytest

import bnstudio as bn
from bnstudio.core.tagging.templates import parse_templates, read_template_text
from tests.core.tagging.synthetic_corpus import build_random_sentences


def test_chunking_preset_has_19_templates():
    template_set = parse_templates(read_template_text("chunking"))
    assert len(template_set.templates) == 19


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("word[0]\nword(1)", "line 2"),
        ("word.upper[0]", "no function"),
        ("# none", "from 1 to"),
        ("lemma[0]", "only word"),
    ],
)
def test_invalid_template_error_names_the_cause(tmp_path, text, message):
    path = tmp_path / "templates.txt"
    path.write_text(text)
    with pytest.raises(bn.BnError, match=message):
        bn.train_tagger(build_random_sentences(0), templates=path)


def test_penalty_for_an_unknown_group_is_rejected():
    with pytest.raises(bn.BnError, match="no group 'unknown'"):
        bn.train_tagger(build_random_sentences(0), penalty={"unknown": 1})
