"""The views of faults, of the ranking of observations and of watched nodes."""

import pytest
from pytest import approx

import bnstudio as bn
from bnstudio.core.analysis.diagnosis import (
    CandidateObservation,
    DiagnosisResult,
    FaultProbability,
    ObservationRanking,
)
from bnstudio.core.reports.diagnosis import build_diagnosis_views, build_observation_ranking_view
from tests.core.reports.support import (
    build_axes,
    get_bars,
    get_column,
    get_referenced_nodes,
    get_rows,
    get_tag_colours,
    get_tag_numbers,
    parse_numbers,
)

FAULTS = [FaultProbability("Fire", "yes", 0.6), FaultProbability("Smoke", "yes", 0.25)]
RANKING = ObservationRanking(
    "Fire", 0.8, [CandidateObservation("Alarm", 0.4, 10), CandidateObservation("Smoke", 0.1, 1)]
)


@pytest.fixture
def diagnosis(engine):
    return DiagnosisResult(engine.query(), FAULTS, None)


def test_faults_are_listed_with_their_probabilities(diagnosis):
    [view] = build_diagnosis_views(diagnosis)
    assert get_column(view, 1) == ["Fire = yes", "Smoke = yes"]
    assert [parse_numbers(cell) for cell in get_column(view, 0)] == [[60], [25]]
    assert parse_numbers(view.summary) == [60]
    assert get_referenced_nodes(view) == ["Fire", "Smoke"]

    [axes] = build_axes(view.figure_builder)
    assert get_bars(axes) == approx({"Fire = yes": 0.6, "Smoke = yes": 0.25})


def test_node_with_two_fault_states_is_tagged_with_its_best_rank(engine):
    faults = [*FAULTS, FaultProbability("Fire", "no", 0.1)]
    [view] = build_diagnosis_views(DiagnosisResult(engine.query(), faults, None))
    assert get_tag_numbers(view, "Fire") == [1]
    assert get_tag_numbers(view, "Smoke") == [2]


def test_sampled_fault_probabilities_are_marked_approximate(network):
    beliefs = bn.Engine(network, "likelihood-weighting", samples=100).query()
    [view] = build_diagnosis_views(DiagnosisResult(beliefs, FAULTS, None))
    assert all(cell.startswith("≈") for cell in get_column(view, 0))


def test_diagnosis_without_faults_has_one_empty_view(engine):
    [view] = build_diagnosis_views(DiagnosisResult(engine.query(), [], None))
    assert view.row_count == 0
    assert view.summary


def test_watch_list_gives_the_most_probable_state_first_and_skips_unknown_nodes(diagnosis):
    _, view = build_diagnosis_views(diagnosis, ["Alarm", "Deleted"])
    [(label, posterior)] = get_rows(view)
    assert label == "Alarm"
    assert posterior.startswith("no")
    assert parse_numbers(posterior) == [74, 26]
    assert get_referenced_nodes(view) == ["Alarm"]


def test_ranking_gives_bits_and_the_fraction_of_the_entropy(network):
    view = build_observation_ranking_view(network, RANKING)
    assert get_rows(view) == [["Alarm", "0.4", "50.0%"], ["Smoke", "0.1", "12.5%"]]
    assert parse_numbers(view.summary) == [0.4, 0.8]
    assert get_tag_colours(view) == {"Alarm": "good", "Smoke": "good", "Fire": "accent"}


def test_ranking_per_cost_puts_the_cheap_test_first(network):
    view = build_observation_ranking_view(network, RANKING, tests_only=True, per_cost=True)
    assert get_rows(view) == [["Smoke", "0.1", "1", "0.1"], ["Alarm", "0.4", "10", "0.04"]]
    assert get_tag_numbers(view, "Smoke") == [1]

    [axes] = build_axes(view.figure_builder)
    assert get_bars(axes) == approx({"Smoke": 0.1, "Alarm": 0.04})


def test_uninformative_observation_is_not_recommended(network):
    ranking = ObservationRanking("Fire", 0.8, [CandidateObservation("Alarm", 0, None)])
    view = build_observation_ranking_view(network, ranking)
    assert "Alarm" not in view.summary
    assert set(view.highlights.node_tags) == {"Fire"}
