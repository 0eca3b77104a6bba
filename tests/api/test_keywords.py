"""The public functions' keywords match the option structs, and reach the computation."""

import inspect
import re
from dataclasses import replace

import pytest

import bnstudio as bn
from bnstudio.api import learning
from bnstudio.core.learning.options import (
    CompareOptions,
    FitOptions,
    LearningConfig,
    MultiOutputOptions,
    RatingsOptions,
    SearchOptions,
    ValidateOptions,
)
from bnstudio.core.tagging.options import TrainingOptions
from bnstudio.core.utils.options import get_option_fields

FIT = set(FitOptions.__struct_fields__)
DISCRETE_FIT = FIT - {"variance_floor"}
SEARCH = set(SearchOptions.__struct_fields__)
SEARCH_IN_FOLDS = SEARCH - {"from_present", "favour", "bootstrap"}
TRAINING = {*TrainingOptions.__struct_fields__, "corpus", "templates", "penalty"}
DATA = {"data", "settings", "columns", "sequence"}
UNORDERED_DATA = DATA - {"sequence"}

# A new option field fails the comparison until each function takes it, or is exempted here.
EXPECTED_PARAMETERS = {
    "fit": {"network", *DATA, *FIT},
    "learn": {"network", *DATA, *FIT, *SEARCH},
    "predict": {"network", "target", *DATA},
    "fill": {"network", *DATA},
    "cross_validate": {
        "network",
        *DATA,
        *FIT,
        *SEARCH_IN_FOLDS,
        *(set(ValidateOptions.__struct_fields__) - {"refit"}),
    },
    "marginal_likelihood": {"network", *DATA, *DISCRETE_FIT},
    "bayes_factor": {"first", "second", *DATA, *DISCRETE_FIT},
    "compare": {
        "network",
        *DATA,
        *FIT,
        *(SEARCH_IN_FOLDS - {"method", "continuous"}),
        *CompareOptions.__struct_fields__,
    },
    "recommend": {
        "layout",
        "seed",
        *UNORDERED_DATA,
        *(set(RatingsOptions.__struct_fields__) - {"kind", "user", "item", "listing"}),
    },
    "explore": {"method", "over", "count", "by", "standardise", "seed", *DATA},
    "ability": UNORDERED_DATA,
    "standings": UNORDERED_DATA,
    "independences": {"network", "about", *UNORDERED_DATA},
    "template": {"kind", "states", *DATA, *FIT},
    "timeline": {"network", "evidence", "forecast", "component_count", *DATA},
    "predict_together": {"new", "seed", *DATA, *MultiOutputOptions.__struct_fields__},
    "train_tagger": TRAINING,
    "validate_tagger": TRAINING,
}
FIT_VALUES = {
    "smoothing": 0.5,
    "prior_weight": 2.0,
    "max_iterations": 7,
    "tolerance": 1e-3,
    "restarts": 2,
    "variance_floor": 0.1,
    "seed": 3,
}
ROWS = {"A": list("xxyy") * 5, "B": list("uuvv") * 5}


def get_parameters(function_name):
    return inspect.signature(getattr(bn, function_name)).parameters


def get_documented_types(function_name):
    """Return the type text of each parameter in the function's numpydoc section."""
    docstring = inspect.getdoc(getattr(bn, function_name))
    section = docstring.partition("Parameters\n")[2].partition("Returns\n")[0]
    entries = re.findall(r"^(\w+(?:, \w+)*) : (.*)$", section, re.MULTILINE)
    return {name: text for names, text in entries for name in names.split(", ")}


@pytest.fixture
def capture_config(monkeypatch):
    """Make `bn.learn` return the config that it would learn with."""
    monkeypatch.setattr(learning, "learn_network_task", lambda network, table, config: config)
    monkeypatch.setattr(learning, "run_task", lambda config: config)


@pytest.mark.parametrize("function_name", EXPECTED_PARAMETERS)
def test_signature_matches_option_fields(function_name):
    assert set(get_parameters(function_name)) == EXPECTED_PARAMETERS[function_name]


@pytest.mark.parametrize("function_name", EXPECTED_PARAMETERS)
def test_every_parameter_is_documented(function_name):
    assert set(get_documented_types(function_name)) == set(get_parameters(function_name))


@pytest.mark.parametrize("function_name", EXPECTED_PARAMETERS)
def test_option_keywords_default_to_none(function_name):
    for name, parameter in get_parameters(function_name).items():
        if name in FIT | SEARCH:
            assert parameter.default in (None, parameter.empty), name


@pytest.mark.parametrize(
    ("function_name", "options_type"),
    [
        ("fit", FitOptions),
        ("learn", SearchOptions),
        ("cross_validate", ValidateOptions),
        ("compare", CompareOptions),
        ("recommend", RatingsOptions),
        ("predict_together", MultiOutputOptions),
        ("train_tagger", TrainingOptions),
    ],
)
def test_documented_defaults_match_declarations(function_name, options_type):
    fields = get_option_fields(options_type)
    documented_defaults = {}
    for name, type_text in get_documented_types(function_name).items():
        if name in fields and ", default " in type_text:
            documented_defaults[name] = eval(type_text.partition(", default ")[2])

    assert documented_defaults
    assert documented_defaults == {name: fields[name].default for name in documented_defaults}


@pytest.mark.usefixtures("capture_config")
def test_keywords_reach_their_sections():
    config = bn.learn(ROWS, method="tabu", required=[("A", "B")], **FIT_VALUES)
    assert config.fit == FitOptions(**FIT_VALUES)
    assert config.search == SearchOptions(method="tabu", required=(("A", "B"),))


@pytest.mark.usefixtures("capture_config")
def test_keywords_override_saved_options_unless_none():
    saved_config = LearningConfig().with_values(seed=9, max_parents=2, continuous=True)
    project = replace(bn.Project(), learning_config=saved_config)
    config = bn.learn(ROWS, settings=project, seed=0, max_parents=None, continuous=False)
    assert config == LearningConfig().with_values(max_parents=2)


def test_fit_rejects_search_keywords():
    with pytest.raises(TypeError, match="unexpected keyword argument 'method'"):
        bn.fit(bn.Network(), ROWS, method="tabu", max_parents=1)


def test_cross_validate_rejects_search_keywords_with_a_network(asia):
    with pytest.raises(bn.BnError, match="method and max_parents would have no effect"):
        bn.cross_validate(ROWS, "Smoker", asia.network, method="tabu", max_parents=1)


def test_cross_validate_allows_more_folds_than_compare():
    network = bn.add_node(bn.Network(), "A", ["x", "y"])
    validation = bn.cross_validate({"A": list("xxxy") * 26}, "A", network, folds=104)
    assert validation.accuracy == pytest.approx(0.75)


@pytest.mark.parametrize("function", [bn.independences, bn.timeline])
def test_column_settings_without_data_are_rejected(asia, function):
    with pytest.raises(bn.BnError, match="columns applies only to data"):
        function(asia.network, columns={"Smoker": {"role": "ignore"}})


def test_cross_validate_ignores_saved_favour():
    project = replace(bn.Project(), learning_config=LearningConfig().with_values(favour=1000))
    assert bn.cross_validate(ROWS, "A", settings=project, method="tabu").accuracy == 1
