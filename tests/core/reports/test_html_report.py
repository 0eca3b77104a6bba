"""The self-contained HTML report."""

import base64
from dataclasses import replace
from html.parser import HTMLParser

import pytest
from pytest import approx

import bnstudio as bn
from bnstudio import package_data
from bnstudio.core.operations.report import write_html_report_task
from bnstudio.core.utils.tasks import run_task
from tests.core.reports.support import (
    parse_numbers,
)

TEMPLATE_PATH = package_data.get_directory("resources") / "templates/report.html"
DIAGRAM = b'<svg xmlns="http://www.w3.org/2000/svg"/>'
MARKUP = '<script>"a" & b</script>'


class ParsedReport(HTMLParser):
    """The tags, attributes, text, section headings and table rows of an HTML page."""

    def __init__(self, source):
        super().__init__()
        self.source = source
        self.tags = set()
        self.attributes = []
        self.texts = []
        self.rows_by_section = {}
        self._section_rows = []
        self._open_tag = None
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.extend(attrs)
        self._open_tag = tag
        if tag == "tr":
            self._section_rows.append([])

    def handle_endtag(self, tag):
        self._open_tag = None

    def handle_data(self, data):
        self.texts.append(data)
        if self._open_tag == "h2":
            self._section_rows = self.rows_by_section.setdefault(data, [])
        elif self._open_tag in ("td", "th"):
            self._section_rows[-1].append(data)

    def get_attribute_values(self, attribute_name):
        return [value for name, value in self.attributes if name == attribute_name]

    def get_definition_rows(self):
        """Return the rows of the last section, which lists the CPTs."""
        return list(self.rows_by_section.values())[-1]


def write_report(project, path):
    engine = bn.Engine(project.network)
    run_task(write_html_report_task(project, engine, DIAGRAM, TEMPLATE_PATH, path))
    return ParsedReport(path.read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def project(network):
    project = bn.Project().with_network(network).with_target("Fire", "yes")
    return project.with_scenario("Drill", {"Alarm": "yes"}).with_evidence({"Smoke": "yes"})


@pytest.fixture(scope="module")
def report(project, tmp_path_factory):
    return write_report(project, tmp_path_factory.mktemp("report") / "report.html")


def test_sections_are_in_order(report):
    sections = list(report.rows_by_section)
    assert sections[:3] == ["Diagram", "Checks", "Scenarios"]
    assert sections[4:7] == ["Diagnosis", "Sensitivity", "Uncertainty"]
    assert len(sections) == 8


def test_each_section_has_a_navigation_link(report):
    links = report.get_attribute_values("href")
    anchors = {f"#{identifier}" for identifier in report.get_attribute_values("id")}
    assert len(set(links)) == len(report.rows_by_section)
    assert set(links) <= anchors


def test_scenarios_compare_the_prior_the_current_evidence_and_saved_scenarios(report):
    [row] = [row for row in report.rows_by_section["Scenarios"] if row[:2] == ["Fire", "yes"]]
    assert parse_numbers(" ".join(row)) == approx([20, 100 * 12 / 36, 100 * 18 / 26], abs=0.05)


def test_cpts_are_listed(report):
    rows = report.get_definition_rows()
    assert ["0.2", "0.8"] in rows
    assert ["yes", "0.9", "0.1"] in rows
    assert ["no", "0.3", "0.7"] in rows


def test_diagram_and_tornado_chart_are_embedded(report):
    sources = report.get_attribute_values("src")
    diagram, chart = (base64.b64decode(source.partition(",")[2]) for source in sources)
    assert diagram == DIAGRAM
    assert b"P(Fire = yes)" in chart


def test_nothing_external_is_loaded(report):
    assert not report.tags & {"script", "link", "iframe", "object", "embed", "base"}
    assert all(source.startswith("data:") for source in report.get_attribute_values("src"))
    assert "url(" not in report.source
    assert "@import" not in report.source
    assert any("default-src 'none'" in value for value in report.get_attribute_values("content"))


def test_user_text_is_escaped(tmp_path):
    network = bn.add_node(bn.Network(), MARKUP, [f"state {MARKUP}", "other"])
    network = bn.Network([replace(network[MARKUP], notes=f"note {MARKUP}")])
    project = (
        bn.Project().with_network(network).with_scenario(f"scenario {MARKUP}", {MARKUP: "other"})
    )
    report = write_report(project, tmp_path / "report.html")

    assert "script" not in report.tags
    assert {MARKUP, f"state {MARKUP}", f"note {MARKUP}", f"scenario {MARKUP}"} <= set(report.texts)


def test_invalid_cpt_is_reported_without_aborting_the_report(project, tmp_path):
    network = bn.set_table(project.network, "Fire", [0.2, 0.3])
    report = write_report(project.with_network(network), tmp_path / "report.html")
    assert report.rows_by_section["Sensitivity"] == []
    assert any("sums to 0.5" in text for text in report.texts)
    assert ["0.2", "0.3"] in report.get_definition_rows()


def test_wide_cpt_is_truncated(tmp_path):
    network = bn.add_node(bn.Network(), "Wide", [f"s{index}" for index in range(40)])
    report = write_report(bn.Project().with_network(network), tmp_path / "report.html")
    header, probabilities = report.get_definition_rows()
    assert header[-1] == "s29"
    assert probabilities == ["0.025"] * 30


def test_other_suffixes_are_refused(project, tmp_path):
    with pytest.raises(bn.FileError, match=r"\.html"):
        write_report(project, tmp_path / "report.docx")
    assert not list(tmp_path.iterdir())
