"""The inference settings, and their validation."""

import inspect

import pytest
from msgspec import structs

import bnstudio as bn
from bnstudio.core.inference.settings import InferenceSettings


@pytest.mark.parametrize(
    "settings", [{"thinning": 0}, {"samples": 0}, {"seed": -1}, {"damping": 1}, {"method": "magic"}]
)
def test_invalid_setting_is_rejected_by_name(settings):
    with pytest.raises(bn.BnError, match=next(iter(settings))):
        bn.Engine(bn.Network(), **settings)


def test_engine_keywords_and_defaults_equal_the_settings_fields():
    parameters = dict(inspect.signature(bn.Engine).parameters)
    del parameters["network"]
    defaults = {name: parameter.default for name, parameter in parameters.items()}
    assert defaults == structs.asdict(InferenceSettings())


def test_engine_passes_every_keyword_to_its_settings():
    values = {
        "method": "gibbs",
        "samples": 11,
        "seed": 12,
        "burn_in": 13,
        "thinning": 14,
        "chains": 15,
        "damping": 0.25,
        "max_iterations": 16,
        "tolerance": 0.125,
        "memory": 17,
        "slices": 18,
    }
    assert structs.asdict(bn.Engine(bn.Network(), **values).settings) == values


def test_whole_float_is_accepted_as_a_sample_count(asia):
    engine = bn.Engine(asia.network, "likelihood-weighting", samples=1e4)
    assert isinstance(engine.settings.samples, int)
    assert engine.query().report.samples == 10_000


def test_fractional_sample_count_is_rejected():
    with pytest.raises(bn.BnError, match="samples"):
        bn.Engine(bn.Network(), samples=10.5)
