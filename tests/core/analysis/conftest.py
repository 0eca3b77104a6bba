"""Example projects that the analysis tests share. Projects are immutable."""

import pytest

import bnstudio as bn


@pytest.fixture(scope="session")
def pump():
    return bn.load(bn.example("pump"))


@pytest.fixture(scope="session")
def oil_wildcatter():
    return bn.load(bn.example("oil-wildcatter"))


@pytest.fixture(scope="session")
def waste_incinerator():
    return bn.load(bn.example("waste-incinerator"))


@pytest.fixture(scope="session")
def umbrella():
    return bn.load(bn.example("umbrella"))
