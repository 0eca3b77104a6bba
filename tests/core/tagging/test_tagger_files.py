import io
import json

import numpy as np
import pytest

import bnstudio as bn
from bnstudio.core.tagging.tagger_files import serialise_tagger

# For each member of the archive, an offset that makes its values invalid and fits its type.
INVALID_OFFSETS = {
    "header": 99,
    "keys": 10**12,
    "weight_starts": 10**12,
    "weight_tags": 10**9,
    "weights": 10**12,
    "steps": 10**12,
}


@pytest.fixture(scope="module")
def file_content(bio_tagger):
    return serialise_tagger(bio_tagger)


@pytest.fixture(scope="module")
def arrays(file_content):
    return dict(np.load(io.BytesIO(file_content), allow_pickle=False))


def assert_reported_as_damaged(path):
    with pytest.raises(bn.FileError, match="damaged"):
        bn.load_tagger(path)


def test_loaded_tagger_gives_the_same_sequences(bio_tagger, tmp_path):
    words = ["a", "名", "e"]
    bn.save_tagger(bio_tagger, tmp_path / "model")
    assert bn.load_tagger(tmp_path / "model").best(words, 9) == bio_tagger.best(words, 9)


def test_file_has_the_member_names_and_header_keys_of_format_1(arrays):
    header = json.loads(arrays["header"].tobytes())
    assert list(arrays) == ["header", "keys", "weight_starts", "weight_tags", "weights", "steps"]
    assert list(header) == [
        "format",
        "tags",
        "templates",
        "values",
        "inputs",
        "guesses",
        "tag_column",
    ]


def test_save_tagger_does_not_replace_a_corpus(bio_tagger, tmp_path):
    corpus_path = tmp_path / "corpus.conll"
    corpus_path.write_text("word O\n")
    with pytest.raises(bn.FileError, match="not a tagger"):
        bn.save_tagger(bio_tagger, corpus_path)
    assert corpus_path.read_text() == "word O\n"


def test_save_tagger_replaces_a_tagger_with_any_extension(bio_tagger, tmp_path):
    bn.save_tagger(bio_tagger, tmp_path / "model")
    bn.save_tagger(bio_tagger, tmp_path / "model")
    assert bn.load_tagger(tmp_path / "model").tags == bio_tagger.tags


def test_corrupt_archive_is_reported_as_damaged(file_content, tmp_path):
    path = tmp_path / "model.bntag"
    truncated_content = file_content[:-40]
    altered_content = file_content[:900] + b"x" + file_content[901:]
    for content in (b"", b"text", truncated_content, altered_content):
        path.write_bytes(content)
        assert_reported_as_damaged(path)


@pytest.mark.parametrize("name", INVALID_OFFSETS)
def test_invalid_array_is_reported_as_damaged(arrays, tmp_path, name):
    path = tmp_path / "model.npz"
    array = arrays[name]
    out_of_range_array = array + array.dtype.type(INVALID_OFFSETS[name])
    for invalid_array in (array[:-1], array.astype(object), out_of_range_array):
        np.savez(path, **(arrays | {name: invalid_array}))
        assert_reported_as_damaged(path)
