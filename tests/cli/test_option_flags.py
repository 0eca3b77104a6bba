"""Flags are derived from option fields, and a command refuses flags that it would ignore."""

import shlex
from argparse import ArgumentParser

import pytest

import bnstudio as bn
from bnstudio.cli.main import build_parser, main
from bnstudio.cli.option_flags import add_option_flag, add_option_flags, apply_option_flags
from bnstudio.core.learning.options import (
    CompareOptions,
    ExploreOptions,
    FitOptions,
    LearningConfig,
    MultiOutputOptions,
    SearchOptions,
)


@pytest.fixture
def parser():
    parser = ArgumentParser(exit_on_error=False)
    add_option_flags(parser, FitOptions)
    add_option_flags(parser, SearchOptions)
    add_option_flags(parser, ExploreOptions, ["standardise", "columns"])
    add_option_flag(parser, ExploreOptions, "method", "--projection")
    return parser


def parse_config(parser, command_line, config):
    return apply_option_flags(parser.parse_args(shlex.split(command_line)), config)


def test_flags_set_fields_of_nested_structs(parser):
    command_line = "--max-parents 2 --smoothing 0.5 --continuous --required A B --required B C"
    config = parse_config(parser, command_line, LearningConfig())
    arcs = (("A", "B"), ("B", "C"))
    assert config.search == SearchOptions(max_parents=2, continuous=True, required=arcs)
    assert config.fit == FitOptions(smoothing=0.5)


def test_absent_flags_keep_saved_options(parser):
    saved = LearningConfig().with_values(seed=5, continuous=True, required=[("A", "B")])
    assert parse_config(parser, "--alpha 0.1", saved) == saved.with_values(alpha=0.1)


def test_negated_flag_clears_a_saved_boolean(parser):
    saved = LearningConfig().with_values(continuous=True)
    assert not parse_config(parser, "--no-continuous", saved).search.continuous


def test_fields_with_the_same_name_are_independent(parser):
    config = parse_config(parser, "--method tabu --projection ica", LearningConfig())
    assert (config.search.method, config.explore.method) == ("tabu", "ica")


def test_true_default_gives_a_negative_flag(parser):
    assert not parse_config(parser, "--no-standardise", ExploreOptions()).standardise


def test_out_of_range_value_is_rejected(parser):
    with pytest.raises(bn.BnError, match=r"alpha=2\.0 is not valid"):
        parse_config(parser, "--alpha 2", LearningConfig())


def test_help_has_descriptions_choices_and_defaults(parser):
    help_text = " ".join(parser.format_help().split())
    assert "maximum number of parents of a node (default: no limit)" in help_text
    assert "{bic,light-bic,bdeu,k2,aic}" in help_text


def test_unsupported_field_type_is_rejected(parser):
    with pytest.raises(TypeError, match="'fixed'"):
        add_option_flag(parser, CompareOptions, "fixed")


@pytest.mark.parametrize(
    ("command_line", "options_type"),
    [
        ("fit a.bif a.csv -o b.bif", FitOptions),
        ("learn a.csv -o b.bif", FitOptions),
        ("learn a.csv -o b.bif", SearchOptions),
        ("predict-together a.csv -o b.csv", MultiOutputOptions),
    ],
)
def test_command_has_a_flag_for_every_option(command_line, options_type):
    words = command_line.split()
    parser, _ = build_parser(words[0])
    destinations = vars(parser.parse_args(words))
    for name in options_type.__struct_fields__:
        assert f"{options_type.__name__}.{name}" in destinations


@pytest.mark.parametrize(
    "command_line",
    [
        "fit a.bif a.csv -o b.bif --method tabu",
        "validate a.csv --target A --bootstrap 10",
        "validate a.csv --target A --favour 1",
        "recommend a.csv --user u --weights w",
        "ability a.csv --sequence s",
    ],
)
def test_flag_that_never_applies_is_unknown(command_line, capsys):
    with pytest.raises(SystemExit):
        main(command_line.split())
    assert "unrecognized arguments" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["validate", "a.csv", "--target=A", "--network=a.bif", "--score=k2"], "score would have"),
        (["validate", "a.csv", "--target=A", "--network=a.bif", "--tier=A"], "tier would have"),
        (["compare", "a.csv", "--target=A", "--over=B"], "needs --plot"),
        (["compare", "a.csv", "--target=A", "--show=tan"], "--plot or --predict"),
        (["timeline", str(bn.example("umbrella")), "--header-row=0"], "--header-row applies only"),
    ],
)
def test_flag_without_effect_is_rejected(arguments, message, capsys):
    assert main(arguments) == 2
    assert message in capsys.readouterr().err
