"""`bn.report`, from a project to an HTML file with its diagram and analyses."""

import html
from dataclasses import replace
from html.parser import HTMLParser

import pytest

import bnstudio as bn
from bnstudio import package_data
from tests.support import EDGE_CASE_NAMES, build_random_network


class ParsedPage(HTMLParser):
    """The tags, URLs and text of an HTML page."""

    def __init__(self, source):
        super().__init__()
        self.tags = set()
        self.urls = []
        self.text = ""
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.urls += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("path", package_data.list_examples(), ids=lambda path: path.stem)
def test_report_of_an_example_names_every_node(path, tmp_path, qapp):
    project = bn.load(path)
    evidence = next(iter(project.scenarios.values()), {})
    bn.report(project, tmp_path / "report.html", evidence)

    text = html.unescape((tmp_path / "report.html").read_text(encoding="utf-8"))
    for node in project.network.nodes:
        assert node.label in text


def test_full_report_escapes_user_text(tmp_path, qapp):
    names = ["<script>alert(1)</script>", "{{ 7 * 7 }}", "$x^$", *EDGE_CASE_NAMES]
    notes = "</p><iframe src=//x>"
    scenario = "<i>case</i>"
    nodes = build_random_network(4, node_count=len(names), names=names).nodes
    network = bn.Network((replace(node, notes=notes) for node in nodes), "</title><b>", notes)
    evidence = {names[0]: str(bn.sample(network, 1)[names[0]][0])}
    project = bn.Project(network).with_scenario(scenario, evidence).with_target(names[2])
    project = project.with_check(bn.Bound(node=names[1], scenario=scenario, above=0.999))

    bn.report(project, tmp_path / "report.html", evidence)
    page = ParsedPage((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert not page.tags & {"script", "iframe", "b", "i"}
    assert all(url.startswith(("#", "data:image/svg+xml;base64,")) for url in page.urls)
    for expected_text in (*names, notes, scenario, "Derivative", "credible"):
        assert expected_text in page.text
