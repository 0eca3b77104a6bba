"""The manual's examples run, and its relative links resolve."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import bnstudio as bn
from bnstudio.cli.main import main

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]

RELATIVE_LINK = re.compile(r"\]\((?!http)([^)#]+)")

for_each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def read_code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.usefixtures("qapp")
@for_each_page
def test_examples_run(page, tmp_path, monkeypatch):
    """A page's examples share a directory, since a later one may read an earlier one's output."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")

    python_source = "\n".join(read_code_blocks(page, "python"))
    exec(python_source, {})

    shell_source = "\n".join(read_code_blocks(page, "sh"))
    for line in shell_source.splitlines():
        if line.startswith("bnstudio "):
            assert main(shlex.split(line)[1:]) == 0, line

    for project_json in read_code_blocks(page, "json"):
        Path("example.bnproj").write_text(project_json)
        assert not bn.load("example.bnproj").warnings


@for_each_page
def test_relative_links_resolve(page):
    links = RELATIVE_LINK.findall(page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
