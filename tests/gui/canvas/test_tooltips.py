"""The text of the canvas's tooltips, on a scene without a window."""

from dataclasses import replace

import pytest
from PySide6.QtCore import QPointF
from PySide6.QtGui import QTextDocumentFragment

import bnstudio as bn
from bnstudio.core.diagram.diagram import ArcAnnotation
from bnstudio.core.model import unreviewed_rows
from bnstudio.core.model.definitions.cpt import CPT
from bnstudio.core.model.edits.structure import set_arc_note
from bnstudio.core.model.evidence import Observed
from bnstudio.core.project.layout import position_unplaced_nodes
from bnstudio.core.reports.result_view import CanvasHighlights
from bnstudio.gui.canvas.scene import DiagramScene
from bnstudio.gui.canvas.tooltips import build_tooltip_text
from bnstudio.gui.widgets.builders import format_tooltip
from bnstudio.gui.widgets.theme import load_colours

pytestmark = pytest.mark.usefixtures("qapp")

TOLERANCE = 5


@pytest.fixture
def network():
    """Return Rain -> Wet, where P(Wet = yes) = 0.26 and P(Rain = yes | Wet = yes) = 9 / 13."""
    network = bn.add_node(bn.Network(), "Rain", table=[0.2, 0.8])
    return bn.add_node(network, "Wet", parents=["Rain"], table=[[0.9, 0.1], [0.1, 0.9]])


def create_scene(network, **overlay_changes):
    scene = DiagramScene(load_colours("light"))
    scene.set_project(position_unplaced_nodes(bn.Project(network)))
    scene.update_overlay(**overlay_changes)
    return scene


def replace_node(network, name, **changes):
    return network.with_nodes(replace(network[name], **changes))


def get_node_lines(scene, name, state_index=None):
    item = scene.node_items[scene.project.network[name].id]
    point = item.get_header_rect().center()
    if state_index is not None:
        point = item.get_state_centre(state_index)
    return build_tooltip_text(scene, point, TOLERANCE).splitlines()


def get_arc_lines(scene):
    [item] = [item for item in scene.arc_items.values() if item.isVisible()]
    return build_tooltip_text(scene, item.midpoint, TOLERANCE).splitlines()


def test_background_has_no_tooltip(network):
    assert build_tooltip_text(create_scene(network), QPointF(-5000, -5000), TOLERANCE) == ""


def test_node_tooltip_lists_title_finding_and_notes(network):
    network = replace_node(network, "Rain", title="Rainfall", notes="At noon.")
    scene = create_scene(network, evidence={"Rain": Observed("no")})

    assert get_node_lines(scene, "Rain") == ["Rainfall (Rain)", "Rain = no", "At noon."]


def test_node_tooltip_flags_unreviewed_rows(network):
    scene = create_scene(replace_node(network, "Wet", unreviewed_mask=unreviewed_rows.ALL))

    assert get_node_lines(scene, "Wet") == ["Wet", "Not reviewed since its structure changed."]


def test_continuous_node_tooltip_has_posterior_moments():
    network = bn.set_gaussian(bn.add_continuous(bn.Network(), "X"), "X", mean=1.5, sd=2)
    scene = create_scene(network, beliefs=bn.Engine(network).query())

    assert get_node_lines(scene, "X") == ["X", "Mean 1.5, standard deviation 2"]


def test_node_tooltip_explains_a_withheld_posterior(network):
    network = replace_node(network, "Rain", definition=CPT([0.2, 0.2]))
    beliefs = bn.Engine(network).query()
    scene = create_scene(network, beliefs=beliefs)

    assert get_node_lines(scene, "Rain") == ["Rain", beliefs.definition_errors["Rain"]]
    assert get_node_lines(scene, "Wet") == [
        "Wet",
        "Its posterior depends on a node, marked with !, whose definition must be fixed.",
    ]


def test_state_tooltip_without_beliefs_has_only_the_state_and_hint(network):
    heading, hint = get_node_lines(create_scene(network), "Rain", 1)

    assert heading == "Rain = no"
    assert hint.startswith("Click to observe, Shift-click to rule out")


def test_state_tooltip_lists_current_previous_and_scenario_probabilities(network):
    engine = bn.Engine(network)
    scene = create_scene(
        network,
        beliefs=engine.query({"Wet": "yes"}),
        previous_beliefs=engine.query(),
        scenario_beliefs={"Dry": engine.query({"Wet": "no"})},
    )

    assert get_node_lines(scene, "Rain", 0)[1:-1] == [
        "Now: 0.692308",
        "Before: 0.2",
        "Dry: 0.027027",
    ]


def test_state_tooltip_marks_stale_beliefs(network):
    scene = create_scene(network, beliefs=bn.Engine(network).query(), has_stale_beliefs=True)

    assert get_node_lines(scene, "Wet", 1)[1:-1] == ["Out of date: 0.74"]


def test_state_tooltip_has_the_sampling_interval_of_an_estimate(network):
    beliefs = bn.Engine(network, "likelihood-weighting", samples=1000).query()
    estimate = beliefs["Wet"]["no"]
    lower_bounds, upper_bounds = beliefs.interval("Wet")

    lines = get_node_lines(create_scene(network, beliefs=beliefs), "Wet", 1)

    assert estimate == pytest.approx(0.74, abs=0.05)
    interval = f"{lower_bounds[1]:.4g} to {upper_bounds[1]:.4g}"
    assert lines[1] == f"Now: about {estimate:.6g} (95%: {interval})"


def test_state_tooltip_has_the_credible_interval(network):
    highlights = CanvasHighlights(intervals={"Rain": ([0.1, 0.65], [0.35, 0.9])})
    scene = create_scene(network, highlights=highlights)

    assert get_node_lines(scene, "Rain", 1)[1:-1] == ["95% credible interval: 0.65 to 0.9"]


def test_option_tooltip_has_its_expected_utility(network):
    network = bn.add_decision(network, "Cover")
    network = bn.add_utility(network, "Profit", ["Cover", "Rain"], [[2000, 1000], [0, 3000]])
    scene = create_scene(network, beliefs=bn.Engine(network).query())

    assert get_node_lines(scene, "Cover", 0) == [
        "Cover = yes",
        "Now: 0",
        "Expected utility if chosen whatever is observed: 1,200",
        "Its bar shows how often the optimal policy chooses it. Click to choose it.",
    ]


def test_arc_tooltip_has_its_note_and_strength(network):
    network = set_arc_note(network, "Rain", "Wet", "No roof.")
    highlights = CanvasHighlights(arc_strengths={("Rain", "Wet"): 0.8})
    scene = create_scene(network, highlights=highlights)

    assert get_arc_lines(scene) == ["Rain → Wet", "No roof.", "Strength 0.800"]


def test_learned_arc_tooltip_has_its_confidence_and_reversibility(network):
    scene = create_scene(network)
    annotations = {(network["Rain"].id, network["Wet"].id): ArcAnnotation(0.85, undirected=True)}
    diagram = replace(scene.project.diagram, arc_annotations=annotations)
    scene.set_project(replace(scene.project, diagram=diagram))

    assert get_arc_lines(scene) == [
        "Rain → Wet",
        "Found in 85% of resamples.",
        "The data do not determine its direction.",
    ]


def test_bundle_tooltip_lists_every_arc(network):
    scene = create_scene(bn.add_node(network, "Cold", parents=["Rain"]))
    project = bn.group(scene.project, "Effects", ["Wet", "Cold"])
    scene.set_project(bn.collapse(project, "Effects"))

    assert get_arc_lines(scene) == ["Rain → Wet", "Rain → Cold"]


def test_markup_in_user_text_is_displayed_literally(network):
    network = replace_node(network, "Rain", title="<b>Rain</b>", notes="a < b &amp; <br>")
    lines = get_node_lines(create_scene(network), "Rain")

    fragment = QTextDocumentFragment.fromHtml(format_tooltip("\n".join(lines)))

    assert lines == ["<b>Rain</b> (Rain)", "a < b &amp; <br>"]
    assert fragment.toPlainText().splitlines() == lines
