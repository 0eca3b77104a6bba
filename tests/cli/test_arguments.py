"""Evidence arguments, and engine flags that override a project's saved options."""

import pytest
from pytest import approx

import bnstudio as bn
from bnstudio.core.inference.settings import InferenceSettings
from bnstudio.core.operations.query import query_project_task
from bnstudio.core.operations.review import create_project_engine
from bnstudio.core.utils.tasks import run_task
from tests.cli.support import ASIA, BURGLAR

SAVED_OPTIONS = {"method": "likelihood-weighting", "samples": 300, "seed": 5}


@pytest.fixture
def sampler_project_path(asia):
    bn.save(asia.with_engine(**SAVED_OPTIONS), "sampled.bnproj")
    return "sampled.bnproj"


@pytest.mark.parametrize(
    ("evidence_arguments", "expected"),
    [
        (["-e", "Alarm=yes"], 0.99000198),
        (["-e", "Alarm = yes", "--not", "Radio=no"], 0.01009899),
        (["--likelihood", "Alarm=0.7,0.3"], 0.02289474),
        (["--soft", "Alarm=70%,30%"], 0.69303169),
        (["--do", "Alarm=yes"], 0.01),
        (["--scenario", "Alarm", "-e", "Radio=yes"], 0.01009899),
    ],
)
def test_every_type_of_evidence_is_accepted(run_json, evidence_arguments, expected):
    result = run_json("query", BURGLAR, *evidence_arguments, "--target", "Burglar")
    assert (result["method"], result["exact"]) == ("exact", True)
    assert result["beliefs"] == {
        "Burglar": {"yes": approx(expected, abs=1e-8), "no": approx(1 - expected)}
    }
    assert (result["log_evidence"] is None) == ("--soft" in evidence_arguments)


def test_evidence_saved_in_a_project_is_ignored(run_json, asia):
    bn.save(asia.with_evidence({"Smoker": "yes"}), "asia.bnproj")
    result = run_json("query", "asia.bnproj")
    assert result["beliefs"]["Smoker"]["yes"] == approx(0.5)
    assert result["log_evidence"] == 0


def test_names_and_states_may_contain_an_equals_sign(run_json):
    network = bn.add_node(bn.Network(), "Age", [">=7.5", "<7.5"])
    network = bn.add_node(network, "Age=x", ["=", "b"])
    bn.save(network, "age.bif")
    beliefs = run_json("query", "age.bif", "-e", "Age=>=7.5", "-e", "Age=x==")["beliefs"]
    assert beliefs == {"Age": {">=7.5": 1, "<7.5": 0}, "Age=x": {"=": 1, "b": 0}}


@pytest.mark.parametrize(
    "overrides", [{}, {"seed": 0}, {"samples": 200}, {"method": "auto"}, {"method": "loopy"}]
)
def test_flags_override_saved_engine_options(run_json, asia, sampler_project_path, overrides):
    flags = [f"--{name}={value}" for name, value in overrides.items()]
    result = run_json("query", sampler_project_path, *flags)
    expected = bn.Engine(asia.network, **(SAVED_OPTIONS | overrides)).query()
    assert result["method"] == expected.method
    assert result["beliefs"]["Dyspnoea"] == dict(expected["Dyspnoea"])


@pytest.mark.parametrize(
    ("command", "flags"),
    [("mpe", []), ("joint", ["--over", "Smoker"]), ("tree", []), ("check", [])],
)
def test_exact_commands_ignore_a_saved_sampler(run_json, sampler_project_path, command, flags):
    assert run_json(command, sampler_project_path, *flags) == run_json(command, ASIA, *flags)


def test_project_operations_default_to_saved_engine_options(sampler_project_path):
    project = bn.load(sampler_project_path)
    assert create_project_engine(project).settings.seed == 5

    beliefs = run_task(query_project_task(project))
    expected = bn.Engine(project.network, **SAVED_OPTIONS).query(project.evidence)
    assert dict(beliefs["Dyspnoea"]) == dict(expected["Dyspnoea"])


@pytest.mark.usefixtures("qapp")
@pytest.mark.parametrize(
    ("command", "output_path"), [("render", "out.svg"), ("report", "out.html")]
)
def test_drawing_commands_use_saved_engine_options(
    run_text, sampler_project_path, monkeypatch, command, output_path
):
    recorded_settings = []
    query_task = bn.Engine.query_task

    def record_settings(engine, evidence):
        recorded_settings.append(engine.settings)
        return query_task(engine, evidence)

    monkeypatch.setattr(bn.Engine, "query_task", record_settings)
    run_text(command, sampler_project_path, "-o", output_path)
    assert recorded_settings[0] == InferenceSettings(**SAVED_OPTIONS)
