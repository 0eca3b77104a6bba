"""The command that writes the HTML report."""

import pytest

from tests.cli.support import ASIA


@pytest.mark.usefixtures("qapp")
def test_report_requires_an_html_suffix(run_error):
    assert ".html" in run_error("report", ASIA, "-o", "report.docx")


def test_report_refuses_an_unknown_target(run_error):
    assert "'Nope'" in run_error("report", ASIA, "--target", "Nope", "-o", "report.html")
