"""Every definition type is in the registries of the project file, the editor and the menus."""

import importlib
import pkgutil
from dataclasses import dataclass, replace

import pytest

import bnstudio as bn
from bnstudio.core.formats.bnproj_definitions import RECORD_TYPES
from bnstudio.core.model import definitions
from bnstudio.core.model.definitions.base import Definition
from bnstudio.core.model.definitions.configuration_table import ConfigurationTable
from bnstudio.core.model.definitions.conversion import convert_definition, get_definition_types
from bnstudio.core.model.definitions.cpt import LogCPT
from bnstudio.core.model.definitions.decision import DecisionDefinition
from bnstudio.core.model.definitions.registry import SELECTABLE_DEFINITION_TYPES
from bnstudio.core.model.definitions.unsupported import UnsupportedDefinition
from bnstudio.gui.editors.settings_bars import SETTINGS_BAR_TYPES

# An abstract base class, and a CPT that exists only during inference.
INTERNAL_TYPES = {ConfigurationTable, LogCPT}


@dataclass(frozen=True)
class Exponential(Definition):
    """A continuous definition that is not linear Gaussian."""

    TITLE = "Exponential"
    is_continuous = True


def iter_subclasses(base):
    for subclass in base.__subclasses__():
        yield subclass
        yield from iter_subclasses(subclass)


@pytest.fixture(scope="module")
def definition_types():
    for module in pkgutil.walk_packages(definitions.__path__, f"{definitions.__name__}."):
        importlib.import_module(module.name)
    subclasses = iter_subclasses(Definition)
    return {cls for cls in subclasses if cls.__module__.startswith("bnstudio.")} - INTERNAL_TYPES


@pytest.fixture(scope="module")
def network():
    network = bn.add_node(bn.Network(), "Parent", ["low", "medium", "high"])
    network = bn.add_node(network, "Discrete", parents=["Parent"])
    network = bn.add_continuous(network, "Continuous", ["Parent"])
    return bn.add_utility(network, "Utility", ["Parent"], [1, 2, 3])


@pytest.fixture(scope="module")
def exponential_network(network):
    return network.with_nodes(replace(network["Continuous"], definition=Exponential()))


def test_every_definition_type_has_a_record_type(definition_types):
    assert RECORD_TYPES.keys() == definition_types


def test_every_definition_type_has_an_editor_entry(definition_types):
    assert SETTINGS_BAR_TYPES.keys() == definition_types


def test_every_definition_type_is_selectable_except_decisions_and_imports(definition_types):
    expected = definition_types - {DecisionDefinition, UnsupportedDefinition}
    assert set(SELECTABLE_DEFINITION_TYPES) == expected


@pytest.mark.parametrize("definition_type", SELECTABLE_DEFINITION_TYPES)
def test_converted_definition_survives_saving(definition_type, network, tmp_path):
    names = ("Discrete", "Continuous", "Utility")
    name = next(name for name in names if definition_type in get_definition_types(network[name]))
    converted = convert_definition(network, name, definition_type)
    assert type(converted[name].definition) is definition_type

    bn.save(converted, tmp_path / "converted.bnproj")
    assert bn.load(tmp_path / "converted.bnproj").network == converted


def test_continuous_domain_does_not_imply_linear_gaussian(exponential_network):
    node = exponential_network["Continuous"]
    assert node.kind == "chance"
    assert node.domain.is_continuous
    assert not node.is_linear_gaussian


def test_gaussian_inference_refuses_other_continuous_definitions(exponential_network):
    network = bn.remove_nodes(exponential_network, ["Utility"])
    with pytest.raises(bn.ModelError, match="'Continuous' is not linear Gaussian"):
        bn.Engine(network).query()


def test_export_reports_a_continuous_definition_that_it_cannot_hold(exponential_network, tmp_path):
    warnings = bn.save(exponential_network, tmp_path / "network.xdsl")
    assert any("left out: 'Continuous'" in warning for warning in warnings)
    assert "Continuous" not in bn.load(tmp_path / "network.xdsl").network
