"""Options of the analyses, the saved checks, and `AnalysisConfig`, which holds them all.

Project files store these structs directly, so their field names are file keys.
"""

from collections.abc import Callable
from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import replace

from bnstudio.core.utils.options import BaseOptions

type FiniteFloat = Annotated[float, Meta(ge=-1e300, le=1e300)]
type ReferenceMapper = Callable[[str, str], tuple[str, str]]
"""A function from a node and a state, which may be "", to their names after an edit."""

type Spread = Annotated[
    float,
    Meta(
        gt=0,
        lt=1,
        title="Spread",
        description="Relative change of each parameter in the tornado diagram.",
        extra={"step": 0.01},
    ),
]
type Goal = Annotated[
    FiniteFloat | None,
    Meta(
        title="Goal",
        description="Value that the smallest parameter changes are to bring the target to.",
        extra={"none_text": "none"},
    ),
]
type Experience = Annotated[
    float,
    Meta(
        gt=0,
        le=1e12,
        title="Default experience",
        description="Equivalent sample size of a CPT row that has none of its own.",
    ),
]

DEFAULT_EXPERIENCE = 100.0
DEFAULT_SPREAD = 0.1

_SENSITIVITY_MODE_TITLES = {
    "tornado": "Tornado",
    "reach": "Smallest change to",
    "flips": "Where the choice flips",
}


class _BaseCheck(BaseOptions, frozen=True, kw_only=True, tag_field="type"):
    """The fields that name the quantity that a check tests, and the evidence."""

    node: str
    state: str = ""
    scenario: str = ""


class Bound(_BaseCheck, frozen=True, kw_only=True, tag="bound"):
    """A check that a posterior quantity lies strictly within bounds.

    Parameters
    ----------
    node : str
        The node to test.
    state : str, default ""
        The state whose probability is tested. If empty, the check tests the node's mean, or the
        expected utility.
    scenario : str, default ""
        The saved scenario that supplies the evidence. If empty, there is no evidence.
    above : float, optional
        The quantity must be greater than this.
    below : float, optional
        The quantity must be less than this.
    """

    above: FiniteFloat | None = None
    below: FiniteFloat | None = None


class Trend(_BaseCheck, frozen=True, kw_only=True, tag="trend"):
    """A check that a posterior quantity is monotonic in the state of another node.

    Parameters
    ----------
    node, state, scenario : str
        The quantity to test and the evidence, as for `Bound`.
    cause : str
        The node that is stepped through its states, from lowest to highest.
    never : {"falls", "rises"}, default "falls"
        The direction in which the quantity must not move as `cause` rises.
    """

    cause: str
    never: Literal["falls", "rises"] = "falls"


type Check = Bound | Trend


class SensitivityOptions(BaseOptions, frozen=True, kw_only=True):
    """Options for analysing the sensitivity of a target to the network's parameters."""

    mode: Annotated[
        Literal["tornado", "reach", "flips"],
        Meta(
            title="What to show",
            description=(
                "A tornado diagram, the smallest parameter changes that reach the goal, or the "
                "thresholds at which the best decision changes."
            ),
            extra={"choice_titles": _SENSITIVITY_MODE_TITLES},
        ),
    ] = "tornado"
    spread: Spread = DEFAULT_SPREAD
    goal: Goal = None


class DiagnosisOptions(BaseOptions, frozen=True, kw_only=True):
    """Options for ranking diagnostic tests by their expected information."""

    for_target: Annotated[
        bool,
        Meta(
            title="For the target",
            description="Rank tests for the target instead of the most probable fault.",
        ),
    ] = False
    per_cost: Annotated[
        bool,
        Meta(title="Per unit of cost", description="Rank tests by bits per unit of cost."),
    ] = False


class AnalysisConfig(BaseOptions, frozen=True, kw_only=True):
    """A project's target, watch list, checks and analysis options."""

    target: Annotated[str, Meta(title="Target", description="Node that is analysed.")] = ""
    state: Annotated[
        str,
        Meta(title="State", description="State of the target whose probability is analysed."),
    ] = ""
    watch: Annotated[
        tuple[str, ...],
        Meta(title="Watch list", description="Nodes whose posteriors a diagnosis also shows."),
    ] = ()
    experience: Experience = DEFAULT_EXPERIENCE
    checks: Annotated[
        tuple[Check, ...],
        Meta(title="Checks", description="Expectations that the network is tested against."),
    ] = ()
    sensitivity: SensitivityOptions = SensitivityOptions()
    diagnosis: DiagnosisOptions = DiagnosisOptions()

    def with_references_updated(
        self, map_reference: ReferenceMapper, exists: Callable[[str, str], bool]
    ) -> AnalysisConfig:
        """Return a copy that follows an edit of the network.

        The target and the watched nodes are dropped unless ``exists(node, state)`` holds for their
        new names. A check is always kept, so that it fails visibly if its node was removed.
        """
        target, state = map_reference(self.target, self.state)
        watched_nodes = [map_reference(name, "")[0] for name in self.watch]
        return replace(
            self,
            target=target if exists(target, "") else "",
            state=state if exists(target, state) else "",
            watch=tuple(name for name in watched_nodes if exists(name, "")),
            checks=tuple(_update_check(check, map_reference) for check in self.checks),
        )

    def with_scenario_renamed(self, old: str, new: str) -> AnalysisConfig:
        """Return a copy whose checks refer to the scenario `old` as `new`."""
        checks = tuple(
            replace(check, scenario=new) if check.scenario == old else check
            for check in self.checks
        )
        return replace(self, checks=checks)


def _update_check(check: Check, map_reference: ReferenceMapper) -> Check:
    node, state = map_reference(check.node, check.state)
    check = replace(check, node=node, state=state)
    if isinstance(check, Trend):
        cause, _ = map_reference(check.cause, "")
        return replace(check, cause=cause)
    return check
