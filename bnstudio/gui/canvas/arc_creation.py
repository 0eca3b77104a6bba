"""Adding an arc, and discretising its parent where the arc requires that."""

import itertools
import math
from collections.abc import Callable

from PySide6.QtWidgets import QInputDialog

from bnstudio.core.errors import NeedsBinsError
from bnstudio.core.model.edits import structure
from bnstudio.core.model.network import Network
from bnstudio.core.transforms.discretisation import bin_node, choose_cut_points
from bnstudio.core.transforms.marginalisation import compute_prior_density
from bnstudio.core.utils.array_types import FloatArray
from bnstudio.core.utils.number_parsing import format_exact_number, parse_number_list
from bnstudio.core.utils.tasks import as_task
from bnstudio.gui.state.document import as_project_edit
from bnstudio.gui.state.jobs import Job
from bnstudio.gui.state.session import Session

_DISCRETISATION_MESSAGE_KEY = "bins"
_DISCRETISE_TITLE = "Discretise"
_CUT_POINTS_LABEL = "Cut points between the bins:" + " " * 40  # The padding widens the dialog.


def find_unused_lag(network: Network, parent: str, child: str) -> int:
    """Return the smallest positive lag at which there is no arc from `parent` to `child`."""
    return next(
        lag for lag in itertools.count(1) if (parent, child, lag) not in network.temporal_arcs
    )


def prompt_to_discretise_node(
    session: Session, name: str, follow_up_edit: Callable[[Network], Network] | None = None
) -> None:
    """Ask the user for cut points, and discretise the continuous node `name` at them.

    The suggested cut points come from the node's prior density, which is computed on a worker and
    no longer exists once the node is discrete. `follow_up_edit` is applied after the
    discretisation, in the same undo step.
    """
    original_network = session.document.network

    def suggest_cut_points() -> FloatArray:
        return choose_cut_points(compute_prior_density(original_network, name))

    def discretise_node(network: Network, text: str) -> Network:
        cut_points = [value for value in parse_number_list(text) if math.isfinite(value)]
        network = bin_node(network, name, cut_points)
        return follow_up_edit(network) if follow_up_edit else network

    def show_dialog(suggested_cut_points: FloatArray) -> None:
        text, is_accepted = QInputDialog.getText(
            session.central_widget,
            _DISCRETISE_TITLE,
            _CUT_POINTS_LABEL,
            text="; ".join(map(format_exact_number, suggested_cut_points)),
        )
        if is_accepted:
            edit = as_project_edit(discretise_node, text)
            session.document.apply_edit_in_background(_DISCRETISE_TITLE, edit)

    job = Job("Choosing cut points", show_dialog, session.messages.show_error)
    session.jobs.start(job, as_task(suggest_cut_points))


def add_arc(session: Session, parent: str, child: str, *, is_temporal: bool) -> None:
    """Add an arc and select `child`. A temporal arc gets the smallest unused lag.

    If `parent` is continuous and `child` is not, a message offers to discretise `parent` instead.
    """
    document = session.document
    network = document.network
    lag = find_unused_lag(network, parent, child) if is_temporal else 0

    def connect_nodes(current_network: Network) -> Network:
        return structure.add_arc(current_network, parent, child, lag)

    def discretise_and_connect() -> None:
        session.messages.dismiss(_DISCRETISATION_MESSAGE_KEY)
        prompt_to_discretise_node(session, parent, connect_nodes)

    if network[parent].is_continuous and not network[child].is_continuous:
        session.messages.show_message(
            _DISCRETISATION_MESSAGE_KEY,
            str(NeedsBinsError(parent, child)),
            action=("Discretise it, and add the arc", discretise_and_connect),
        )
    elif document.apply_edit("Add arc", as_project_edit(connect_nodes)):
        session.selection.set_keys([network[child].id])
