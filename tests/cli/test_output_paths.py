"""No command replaces a file that it reads."""

import argparse
import shlex
import shutil
from pathlib import Path

import pytest

import bnstudio as bn
from bnstudio import package_data
from bnstudio.cli import output
from bnstudio.cli.main import OUTPUT_OPTIONS, build_parser

DATA_ARGUMENTS = "cases.csv --settings settings.bnproj"
TARGET_ARGUMENTS = "asia.bnproj --target Smoker -e Dyspnoea=yes"
ARGUMENTS_BY_COMMAND = {
    "convert": "asia.bif",
    "render": "asia.bnproj",
    "sample": "asia.bnproj -n 5",
    "query": "asia.bnproj --method loopy",
    "independence": "asia.bnproj --node Smoker",
    "implied": f"asia.bnproj {DATA_ARGUMENTS}",
    "strength": "asia.bnproj",
    "diagnose": TARGET_ARGUMENTS,
    "sensitivity": TARGET_ARGUMENTS,
    "conflict": "asia.bnproj -e Dyspnoea=yes -e Smoker=no",
    "explain": TARGET_ARGUMENTS,
    "uncertainty": TARGET_ARGUMENTS,
    "check": "asia.bnproj",
    "diff": "asia.bnproj settings.bnproj",
    "report": "asia.bnproj",
    "workbook": "asia.bnproj",
    "pool": "asia.bif expert.xlsx",
    "reverse": "asia.bif Smoker Bronchitis",
    "absorb": "asia.bif Smoker",
    "fit": f"asia.bif {DATA_ARGUMENTS}",
    "learn": f"{DATA_ARGUMENTS} --network asia.bif",
    "predict": f"asia.bnproj {DATA_ARGUMENTS} --target Smoker",
    "fill": f"asia.bnproj {DATA_ARGUMENTS}",
    "predict-together": f"{DATA_ARGUMENTS} --target Smoker --target Bronchitis --new new.csv",
    "validate": f"{DATA_ARGUMENTS} --target Smoker --network asia.bif",
    "compare": f"{DATA_ARGUMENTS} --target Smoker --model naive-bayes --network asia.bif",
    "explore": DATA_ARGUMENTS,
    "recommend": f"{DATA_ARGUMENTS} --user 1",
    "ability": DATA_ARGUMENTS,
    "template": f"latent-class {DATA_ARGUMENTS}",
    "timeline": f"umbrella.bnproj {DATA_ARGUMENTS}",
    "unroll": "umbrella.xdsl",
    "tag train": "work-orders.conll --templates templates.txt",
    "tag apply": "work-orders.bntag templates.txt",
    "tag findings": "pump.bnproj cases.csv --column Smoker",
}
"""Arguments for each command that writes a file.

A command that may update a project in place gets a file in another format, which it must refuse.
"""


EXAMPLE_NAMES = (
    "asia.bnproj",
    "umbrella.bnproj",
    "pump.bnproj",
    "work-orders.conll",
    "work-orders.bntag",
)

pytestmark = pytest.mark.usefixtures("input_files")


def find_output_actions(parser, command=""):
    """Yield (command, argparse action) for each option that names an output file."""
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, subparser in action.choices.items():
                yield from find_output_actions(subparser, f"{command} {name}".strip())
        elif action.dest == "out" or "OUT" in str(action.metavar):
            yield command, action


OUTPUT_ACTIONS = list(find_output_actions(build_parser("")[0]))


@pytest.fixture(scope="module")
def input_directory(tmp_path_factory):
    """Return a directory with every file that `ARGUMENTS_BY_COMMAND` names."""
    directory = tmp_path_factory.mktemp("inputs")
    for name in EXAMPLE_NAMES:
        shutil.copy(package_data.get_directory("examples") / name, directory)

    network = bn.load(directory / "asia.bnproj").network
    bn.save(network, directory / "asia.bif")
    bn.save(network, directory / "settings.bnproj")
    bn.save(bn.load(directory / "umbrella.bnproj"), directory / "umbrella.xdsl")
    bn.save_workbook(network, directory / "expert.xlsx")
    for name in ("cases.csv", "new.csv"):
        bn.save_sample(network, 60, directory / name)
    (directory / "templates.txt").write_text("word[0]\n")
    return directory


@pytest.fixture
def input_files(input_directory, tmp_path):
    """Copy the input files to the test's working directory."""
    shutil.copytree(input_directory, tmp_path, dirs_exist_ok=True)


def read_working_directory():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def test_every_output_option_is_declared():
    assert {action.dest for _, action in OUTPUT_ACTIONS} == set(OUTPUT_OPTIONS)


def test_every_command_that_writes_is_covered():
    assert {command for command, _ in OUTPUT_ACTIONS} == set(ARGUMENTS_BY_COMMAND)


@pytest.mark.usefixtures("qapp")
@pytest.mark.parametrize(
    ("command", "action"),
    OUTPUT_ACTIONS,
    ids=[f"{command} {action.dest}" for command, action in OUTPUT_ACTIONS],
)
def test_output_that_is_an_input_is_refused(run_error, command, action):
    arguments = shlex.split(f"{command} {ARGUMENTS_BY_COMMAND[command]}")
    if action.option_strings:
        arguments.append(action.option_strings[-1])
    if action.dest == "predict":  # This option takes an input path before the output path.
        arguments.append("new.csv")

    original_files = read_working_directory()
    input_paths = [argument for argument in arguments if argument in original_files]
    assert input_paths
    for path in input_paths:
        assert run_error(*arguments, path).startswith(f"bnstudio: {path}: ")
    assert read_working_directory() == original_files


@pytest.mark.parametrize(
    "create_link", [Path.hardlink_to, Path.symlink_to], ids=["hard", "symbolic"]
)
def test_input_is_protected_through_a_link(run_error, create_link):
    try:
        create_link(Path("alias.csv"), "cases.csv")
    except OSError:
        pytest.skip("This user may not create links.")

    original_files = read_working_directory()
    assert "is an input" in run_error("fill", "asia.bnproj", "cases.csv", "-o", "alias.csv")
    assert read_working_directory() == original_files


def test_project_updated_in_place_protects_its_linked_data(run_text, run_error):
    run_text("fit", "asia.bnproj", "cases.csv", "-o", "asia.bnproj")
    assert Path(bn.load("asia.bnproj").learning_config.path).samefile("cases.csv")
    assert "is an input" in run_error("sample", "asia.bnproj", "-n", 5, "-o", "cases.csv")


def test_two_outputs_cannot_have_the_same_path(run_error):
    message = run_error("explore", "cases.csv", "-o", "same.csv", "--add", "./same.csv")
    assert "Two outputs" in message


def test_api_does_not_write_a_corpus_over_its_source():
    corpus = bn.read_corpus("work-orders.conll")
    with pytest.raises(bn.FileError, match="is an input"):
        bn.save_corpus(corpus, "work-orders.conll")


def test_only_a_project_is_written_with_the_project_suffix():
    original_files = read_working_directory()
    tagger = bn.load_tagger("work-orders.bntag")
    with pytest.raises(bn.FileError, match=r"\.bnproj"):
        bn.save_tagger(tagger, "asia.bnproj")
    assert read_working_directory() == original_files


def test_update_in_place_preserves_a_concurrent_change(run_error, monkeypatch):
    changed_project = bn.load("asia.bnproj").with_evidence({"Smoker": "no"})
    bn.save(changed_project, "changed.bnproj")
    run_with_progress = output.run_with_progress

    def replace_project_and_run(task):
        shutil.copy("changed.bnproj", "asia.bnproj")
        return run_with_progress(task)

    monkeypatch.setattr(output, "run_with_progress", replace_project_and_run)
    message = run_error("fit", "asia.bnproj", "cases.csv", "-o", "asia.bnproj")
    assert "Another program changed" in message
    assert bn.load("asia.bnproj") == changed_project
