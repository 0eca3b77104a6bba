"""The window, the command line and the report all present the entries of the analysis registry."""

import html
import json
import re
from typing import Annotated

import pytest
from msgspec import Meta
from pytest import approx

import bnstudio as bn
from bnstudio.cli.main import main
from bnstudio.core.operations.analyses import registry
from bnstudio.core.operations.analyses.base import Analysis, ReportSection
from bnstudio.core.reports.result_view import build_table_view
from bnstudio.core.utils.options import BaseOptions
from bnstudio.gui.commands.analyse_menu import build_analyse_menu
from tests.gui.driver import get_current_panel, get_result_rows, type_into_field


class OddsOptions(BaseOptions, frozen=True, kw_only=True):
    stake: Annotated[float, Meta(gt=0, description="Multiplier of the odds.")] = 1.0


class OddsAnalysis(Analysis[OddsOptions, float]):
    name = "odds"
    title = "Odds"
    description = "Give the posterior odds of the target."
    options_type = OddsOptions
    report_section = ReportSection("Odds")
    uses_target = True

    def run_task(self, context, options):
        node, state = context.get_target()
        beliefs = yield from context.engine.query_task(context.evidence)
        probability = beliefs[node][state]
        return options.stake * probability / (1 - probability)

    def build_views(self, result, context, options):
        return [build_table_view("Odds", "", ["Odds"], [[f"{result:.3f}"]])]

    def to_json(self, result, context, options):
        return {"odds": result}


@pytest.fixture
def odds_project_path(asia, tmp_path, monkeypatch):
    """Register `OddsAnalysis`, and return the path of a project whose target has odds of 9:11."""
    registered = {analysis.name: analysis for analysis in registry.get_analyses()}
    monkeypatch.setattr(registry, "_analyses_by_name", registered)
    registry.register_analysis(OddsAnalysis)

    path = tmp_path / "odds.bnproj"
    bn.save(asia.with_target("Bronchitis", "yes"), path)
    return path


def read_report_tables(project_path, *flags):
    """Write the report, and return each of its tables as a list of rows, the header first."""
    report_path = project_path.with_suffix(".html")
    assert main(["report", str(project_path), "-o", str(report_path), *flags]) == 0
    tables = []
    for table in re.findall(r"<table>(.*?)</table>", report_path.read_text("utf-8"), re.DOTALL):
        rows = [
            re.findall(r"<t[dh][^>]*>(.*?)</t[dh]>", row)
            for row in re.findall(r"<tr>(.*?)</tr>", table)
        ]
        tables.append([list(map(html.unescape, row)) for row in rows])
    return tables


def test_new_analysis_gets_a_subcommand_with_flags(odds_project_path, capsys):
    assert main(["odds", str(odds_project_path), "-e", "Smoker=yes", "--stake", "2", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["odds"] == approx(2 * 0.6 / 0.4)


@pytest.mark.usefixtures("qapp")
def test_new_analysis_gets_a_report_section(odds_project_path):
    assert [["Odds"], ["0.818"]] in read_report_tables(odds_project_path)


def test_new_analysis_gets_a_menu_entry_and_a_panel(odds_project_path, launch):
    user = launch()
    user.open_file(odds_project_path)
    user.run_command("odds")
    assert get_result_rows(user) == [["0.818"]]

    panel = get_current_panel(user)
    type_into_field(user, panel.option_widgets["stake"], "11")
    user.wait_until_idle()
    assert get_result_rows(user) == [["9.000"]]

    type_into_field(user, panel.option_widgets["stake"], "0")
    user.wait_until_idle()
    assert "greater than 0" in panel.notice_label.text()


def test_menu_order_and_command_ids_are_stable(blank):
    entries = build_analyse_menu(blank.session, blank.window)
    names = " ".join(entry.name if entry else "|" for entry in entries)
    assert names.startswith(
        "why diagnosis drivers conflict role | "
        "independence strengths sensitivity uncertainty checks differences | explain"
    )


def test_command_panel_and_report_agree_under_saved_options(launch, tmp_path):
    project = bn.load(bn.example("pump")).with_target("Blocked strainer")
    project = project.with_analysis(
        sensitivity={"spread": 0.35}, diagnosis={"for_target": True, "per_cost": True}, experience=7
    )
    scenario = "Noisy, with low flow"
    project_path = tmp_path / "pump.bnproj"
    bn.save(project.with_evidence(project.scenarios[scenario]), project_path)
    report_tables = read_report_tables(project_path, "--scenario", scenario)
    user = launch()
    user.open_file(project_path)

    for name in ("sensitivity", "uncertainty", "diagnose", "explain", "conflict"):
        table_path = tmp_path / f"{name}.csv"
        assert main([name, str(project_path), "--scenario", scenario, "-o", str(table_path)]) == 0
        analysis = registry.get_analysis(name)
        user.run_command(analysis.get_menu_items()[0].command_id)
        views = get_current_panel(user).result_panel.views

        views[0].save_table(tmp_path / "panel.csv")
        assert table_path.read_bytes() == (tmp_path / "panel.csv").read_bytes()
        for view in views:
            rows = view.iter_rows(analysis.report_section.max_rows)
            assert [list(view.header), *map(list, rows)] in report_tables
        if name == "sensitivity":
            assert "35%" in views[0].summary
