"""Files that release 0.1.0 saved in format 1 load completely and give the same results.

The files in `format-1/`, including the `expected*.json` reference values, come from that release.
Never regenerate them: a later format gets a directory of its own.
"""

import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pytest import approx

import bnstudio as bn

FIXTURE_DIRECTORY = Path(__file__).with_name("format-1")
PROJECT_NAMES = sorted(path.name for path in FIXTURE_DIRECTORY.glob("*.bnproj"))
TAGGER_NAMES = sorted(path.name for path in FIXTURE_DIRECTORY.glob("*.bntag"))

# One file can hold only one value of each option, so these are substituted into every-key.bnproj.
OPTION_VALUES = {
    "data.columns.w.role": ["labels", "number", "ignore", "sequence"],
    "data.columns.a.bins.method": ["width", "supervised"],
    "data.search.method": ["hill-climbing", "pc", "chow-liu", "naive-bayes", "tan"],
    "data.search.score": ["bdeu", "k2", "aic"],
    "tagging.layout": ["text"],
}


@pytest.fixture
def sample_directory(tmp_path):
    """Return a copy of `FIXTURE_DIRECTORY`, so that no test can overwrite a fixture."""
    return shutil.copytree(FIXTURE_DIRECTORY, tmp_path / "format-1")


def read_json(path):
    return json.loads(path.read_bytes())


def find_lost_values(original, saved, location="$"):
    """Yield the JSON path of each value of `original` that is missing or different in `saved`.

    An object in `saved` may have additional keys.
    """
    if isinstance(original, dict) and isinstance(saved, dict):
        for key, value in original.items():
            if key in saved:
                yield from find_lost_values(value, saved[key], f"{location}.{key}")
            else:
                yield f"{location}.{key}"
    elif isinstance(original, list) and isinstance(saved, list) and len(original) == len(saved):
        for index, value in enumerate(original):
            yield from find_lost_values(value, saved[index], f"{location}[{index}]")
    elif original != saved or isinstance(original, bool) != isinstance(saved, bool):
        yield location


def assert_document_preserved(original, saved):
    assert saved["format"] >= original["format"]
    expected = original | {"format": saved["format"]}
    assert list(find_lost_values(expected, saved)) == []


def assert_project_survives_save(path):
    saved_path = path.with_name("saved.bnproj")
    assert bn.save(bn.load(path), saved_path) == []
    assert_document_preserved(read_json(path), read_json(saved_path))
    assert bn.load(saved_path) == bn.load(path)


def test_fixtures_match_their_checksums():
    lines = FIXTURE_DIRECTORY.with_suffix(".sha256").read_text().splitlines()
    expected = {name: digest for digest, name in map(str.split, lines)}
    actual = {
        path.name: hashlib.sha256(path.read_bytes()).hexdigest()
        for path in FIXTURE_DIRECTORY.glob("[!.]*")  # Finder creates .DS_Store.
    }
    assert actual == expected


def test_lost_values_include_missing_and_changed_values_but_not_added_keys():
    original = {"a": [{"b": 1, "c": 2}], "d": [1, 2], "e": True, "f": {}}
    saved = {"a": [{"b": 1.5, "added": 0}], "d": [1], "e": 1, "f": {"added": 0}}
    assert list(find_lost_values(original, saved)) == ["$.a[0].b", "$.a[0].c", "$.d", "$.e"]


@pytest.mark.parametrize("name", PROJECT_NAMES)
def test_project_loads_without_warnings(sample_directory, name):
    warnings = bn.load(sample_directory / name).warnings
    if name == "every-key.bnproj":
        # The file stores this node's definition with the type "unread".
        [warning] = warnings
        assert "'Unknown'" in warning
        assert "A function that is not supported." in warning
    else:
        assert not warnings


@pytest.mark.parametrize(
    ("name", "data_name", "corpus_stem"),
    [
        ("pump.bnproj", None, "work-orders"),
        ("every-key.bnproj", "absent.xlsx", "work-orders"),
        ("remaining-keys.bnproj", "remaining-keys.csv", "remaining-keys"),
    ],
)
def test_links_resolve_relative_to_the_project(sample_directory, name, data_name, corpus_stem):
    project = bn.load(sample_directory / name)
    assert Path(project.tagging.corpus).samefile(sample_directory / f"{corpus_stem}.conll")
    assert Path(project.tagging.tagger).samefile(sample_directory / f"{corpus_stem}.bntag")
    expected_data_path = str(sample_directory / data_name) if data_name else ""
    assert project.learning_config.path == expected_data_path


@pytest.mark.parametrize("name", PROJECT_NAMES)
def test_project_gives_the_released_beliefs(sample_directory, name):
    references = read_json(sample_directory / "expected.json")
    references |= read_json(sample_directory / "expected-remaining-keys.json")
    network = bn.load(sample_directory / name).network
    if network.is_temporal:
        slice_count = len(references[name]) // len(network.nodes)
        network = bn.unroll(network, slice_count)

    beliefs = bn.Engine(network).query({})
    assert set(beliefs) == set(references[name])
    for node_name, expected in references[name].items():
        # The reference values are rounded to 10 decimal places.
        assert dict(beliefs[node_name]) == approx(expected, abs=1e-9), node_name


@pytest.mark.parametrize("name", PROJECT_NAMES)
def test_saving_a_project_preserves_every_value(sample_directory, name):
    assert_project_survives_save(sample_directory / name)


@pytest.mark.parametrize(
    ("key_path", "value"),
    [(key_path, value) for key_path, values in OPTION_VALUES.items() for value in values],
)
def test_saving_a_project_preserves_every_option_value(sample_directory, key_path, value):
    path = sample_directory / "every-key.bnproj"
    document = read_json(path)

    *parent_keys, key = key_path.split(".")
    section = document
    for parent_key in parent_keys:
        section = section[parent_key]
    section[key] = value

    path.write_text(json.dumps(document))
    assert_project_survives_save(path)


@pytest.mark.parametrize("name", TAGGER_NAMES)
def test_tagger_gives_the_released_tags(sample_directory, name):
    """Each reference has a sentence's tags and the mean of their marginal probabilities."""
    references = read_json(sample_directory / "expected-tags.json")[name]
    path = sample_directory / name
    corpus = bn.read_corpus(path.with_suffix(".conll"))
    tagged = bn.load_tagger(path).apply(corpus)
    assert not tagged.warnings
    assert [" ".join(tags) for tags in tagged.tags] == [tags for tags, _ in references]

    mean_confidences = [marginals.mean() for marginals in tagged.confidence]
    assert mean_confidences == approx([mean for _, mean in references], abs=1e-7)


@pytest.mark.parametrize("name", TAGGER_NAMES)
def test_saving_a_tagger_preserves_every_value(sample_directory, name):
    saved_path = sample_directory / "saved.bntag"
    bn.save_tagger(bn.load_tagger(sample_directory / name), saved_path)
    with np.load(sample_directory / name) as original, np.load(saved_path) as saved:
        original_header = json.loads(original["header"].tobytes())
        saved_header = json.loads(saved["header"].tobytes())
        assert_document_preserved(original_header, saved_header)
        for key in set(original) - {"header"}:
            assert_array_equal(saved[key], original[key], err_msg=key, strict=True)
