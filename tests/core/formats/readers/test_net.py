import pytest
from pytest import approx

import bnstudio as bn
from tests.core.formats.sample_files import load_sample, query_beliefs
from tests.support import get_corpus_path


@pytest.fixture(scope="module")
def project():
    return load_sample("abc.net")


@pytest.fixture(scope="module")
def beliefs(project):
    return query_beliefs(project)


def test_y_axis_is_inverted(project):
    placements = project.diagram.placements

    assert placements["A"].y < placements["C"].y


def test_continuous_node_is_read_with_variance(beliefs):
    expected_mean = 3 - 0.5 * 1.8
    expected_variance = 0.25 + 0.25 * (4 + 0.16)

    assert beliefs.moments("Y") == approx((expected_mean, expected_variance**0.5))


def test_model_expression_gives_distribution(beliefs):
    assert beliefs.get_marginal("Count") == approx([0.25, 0.5, 0.25])


def test_function_of_posteriors_is_withheld(beliefs):
    assert beliefs.withheld_nodes == {"Belief"}


def test_instances_become_submodels():
    members = load_sample("classes.oobn").diagram.submodel_members

    assert members == {"First": ["First.In", "First.Out"], "Second": ["Second.Out"]}


def test_bindings_connect_instances():
    beliefs = query_beliefs(load_sample("classes.oobn"))

    assert beliefs["Copy"]["yes"] == approx(0.66 * 0.9 + 0.34 * 0.1)


def test_temporal_clones_give_transition_model():
    posterior = bn.timeline(load_sample("slices.net").network, forecast=2)

    assert posterior.smoothed["Rain"][:, 0] == approx([0.7, 0.58])


def test_waste_incinerator_matches_published_moments():
    project = bn.load(get_corpus_path("net/hugin_waste_incinerator.net"))

    beliefs = query_beliefs(project, W="industrial", C=-0.9, L=1.1)

    assert beliefs.moments("Mout") == approx((4.10767, 0.34377), abs=1e-4)
