import pytest

import bnstudio as bn
from bnstudio.core.formats.detection import detect_reader
from tests.core.formats.sample_files import SAMPLE_DIRECTORY, load_content


@pytest.mark.parametrize(
    ("file_name", "module_name"),
    [
        ("abc.dne", "readers.dne"),
        ("abc.dsc", "readers.dsc"),
        ("abc.net", "readers.net"),
        ("abc.pgmx", "readers.pgmx"),
        ("abc.uai", "readers.uai"),
        ("abc.xdsl", "readers.xdsl"),
        ("abc.xml", "readers.xmlbif"),
        ("classes.oobn", "readers.net"),
        ("gaussian.json", "readers.gaussian_json"),
        ("noisy.bif", "readers.bif"),
    ],
)
def test_format_is_detected_from_text(file_name, module_name):
    text = (SAMPLE_DIRECTORY / file_name).read_text(encoding="utf-8")

    assert detect_reader(text) == module_name


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b" \n", "empty"),
        (bytes(range(256)) * 4, "not a text file|neither"),
        (b"a,b\n1,2\n", "neither"),
    ],
    ids=["empty", "whitespace", "binary", "csv"],
)
def test_file_in_no_network_format_is_refused(tmp_path, content, message):
    with pytest.raises(bn.FileError, match=message):
        load_content(content, tmp_path / "net.bif")
