"""Helpers that load the files in `samples`, each written in the style of its own tool."""

from pathlib import Path

import bnstudio as bn

SAMPLE_DIRECTORY = Path(__file__).parent / "samples"


def load_sample(file_name):
    return bn.load(SAMPLE_DIRECTORY / file_name)


def load_content(content, path):
    """Write text or bytes to `path`, and load it."""
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return bn.load(path)


def load_edited_sample(file_name, old_text, new_text, directory):
    """Load a copy of a sample, named 'edited', with `old_text` replaced by `new_text`."""
    text = (SAMPLE_DIRECTORY / file_name).read_text(encoding="utf-8")
    assert old_text in text
    return load_content(text.replace(old_text, new_text), directory / "edited")


def query_beliefs(project, **evidence):
    return bn.Engine(project.network).query(evidence)
