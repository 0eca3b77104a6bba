"""The interface of a registry entry, and the inputs that it runs on."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import ClassVar, Literal, NamedTuple

from bnstudio.core.inference.settings import InferenceSettings
from bnstudio.core.model.evidence import Evidence
from bnstudio.core.project.project import Project
from bnstudio.core.utils.options import BaseOptions, replace_options
from bnstudio.core.utils.tasks import Task
lazy from bnstudio.core.analysis.targets import choose_default_target
lazy from bnstudio.core.data.table import DataTable
lazy from bnstudio.core.inference.engine import Engine
lazy from bnstudio.core.operations.review import create_project_engine
lazy from bnstudio.core.reports.result_view import ResultView

type JsonObject = dict[str, object]
type MenuGroup = Literal["evidence", "model"]


class NoOptions(BaseOptions, frozen=True, kw_only=True):
    """The options of an analysis that has none."""


class Flag(NamedTuple):
    """The spelling of an option's command-line flag, and the placeholder for its value."""

    spelling: str
    metavar: str | None = None


class MenuItem(NamedTuple):
    """An entry of the Analyse menu that opens an analysis's panel.

    Attributes
    ----------
    command_id
        The name under which users rebind the shortcut.
    text
        The label, with "&" before the mnemonic.
    group
        The part of the menu that lists the entry.
    previews_selection
        Whether the panel opens on the selected node instead of the saved target.
    """

    command_id: str
    text: str
    shortcut: str = ""
    group: MenuGroup = "model"
    previews_selection: bool = False


class ReportSection(NamedTuple):
    """How the HTML report presents an analysis.

    Attributes
    ----------
    heading
        Analyses with the same heading share a section.
    max_rows
        The number of rows shown of each view.
    option_overrides
        Option values that replace the saved ones.
    """

    heading: str
    max_rows: int = 12
    includes_figures: bool = False
    option_overrides: Mapping[str, object] = frozendict()


class AnalysisContext:
    """The inputs of an analysis other than its options.

    Parameters
    ----------
    project
        Supplies the network, the evidence and the target.
    settings
        The inference settings. By default, those saved in `project`.
    create_engine
        Called on the first use of `engine`, so that a task builds it on its own thread. By
        default, the engine is built from `project` and `settings`.
    table
        The data, for an analysis that `uses_data`.
    older_project
        The version to compare with, for an analysis that `uses_older_project`.
    baseline_evidence
        Evidence to compare with that is not a saved scenario.
    max_rows
        The number of results wanted in JSON from a search. By default, all.
    """

    def __init__(
        self,
        project: Project,
        settings: InferenceSettings | None = None,
        *,
        create_engine: Callable[[], Engine] | None = None,
        table: DataTable | None = None,
        older_project: Project | None = None,
        baseline_evidence: Evidence | None = None,
        max_rows: int | None = None,
    ) -> None:
        self.project = project
        self.settings = settings or project.engine.to_settings()
        self.table = table
        self.older_project = older_project
        self.baseline_evidence = baseline_evidence
        self.max_rows = max_rows
        self._create_engine = create_engine

    @cached_property
    def engine(self) -> Engine:
        """The inference engine. A dynamic Bayesian network is unrolled in `engine.network`."""
        if self._create_engine is None:
            return create_project_engine(self.project, self.settings)
        return self._create_engine()

    @property
    def evidence(self) -> Evidence:
        """The project's current evidence."""
        return self.project.evidence

    def get_target(self) -> tuple[str, str]:
        """Return the node and state of the project's target, or else the default node and ""."""
        config = self.project.analysis
        if config.target:
            return config.target, config.state
        return choose_default_target(self.engine.network), ""


class Analysis[OptionsT: BaseOptions, ResultT](ABC):
    """A registry entry: how one analysis is run and presented, in every front end.

    A subclass sets `name`, `title`, `description` and, if it has options, `options_type`. It
    implements `run_task`, `build_views` and `to_json`. All else has a default.

    Attributes
    ----------
    name
        The subcommand's name.
    title
        The panel's title.
    description
        The subcommand's help.
    options_type
        Each of its fields becomes a flag, and a control of the generic panel.
    position
        The sort key in the menu, the help and the report.
    flags
        Flags that are not spelled like their field, by field name. None omits the flag.
    menu_items
        The entries of the Analyse menu. None means one entry, made from `name` and `title`.
    report_section
        None omits the analysis from the HTML report.
    default_row_count
        The default of ``--top``, where 0 means all rows.
    uses_engine, uses_evidence, uses_target, uses_data, uses_older_project
        Which parts of `AnalysisContext` the front ends must let the user supply.
    has_row_figures
        Whether each row of the first view has a figure, which ``--curve`` selects.
    unrolls_in_window
        Whether the panel unrolls a dynamic Bayesian network instead of refusing it.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    description: ClassVar[str]
    options_type: ClassVar[type[BaseOptions]] = NoOptions
    position: ClassVar[int] = 1000
    flags: ClassVar[Mapping[str, Flag | None]] = frozendict()
    menu_items: ClassVar[Sequence[MenuItem] | None] = None
    report_section: ClassVar[ReportSection | None] = None
    default_row_count: ClassVar[int] = 15
    uses_engine: ClassVar[bool] = True
    uses_evidence: ClassVar[bool] = True
    uses_target: ClassVar[bool] = False
    uses_data: ClassVar[bool] = False
    uses_older_project: ClassVar[bool] = False
    has_row_figures: ClassVar[bool] = False
    unrolls_in_window: ClassVar[bool] = False

    @abstractmethod
    def run_task(self, context: AnalysisContext, options: OptionsT) -> Task[ResultT]:
        """Compute the result."""

    @abstractmethod
    def build_views(
        self, result: ResultT, context: AnalysisContext, options: OptionsT
    ) -> list[ResultView]:
        """Return one or more views of `result`, the main one first."""

    @abstractmethod
    def to_json(self, result: ResultT, context: AnalysisContext, options: OptionsT) -> JsonObject:
        """Return the object that ``--json`` prints. All its numbers must be finite."""

    def get_saved_options(self, project: Project) -> BaseOptions:
        """Return the options that every front end starts from."""
        return self.options_type()

    def describe_missing_input(self, context: AnalysisContext, options: OptionsT) -> str:
        """Return what the user must enter for the result to be informative, or "".

        The panel shows the text instead of a result, and the report omits the analysis. This runs
        on the GUI thread, so it must not use `context.engine`.
        """
        return ""

    def is_failure(self, result: ResultT, options: OptionsT) -> bool:
        """Return whether the subcommand exits with status 1."""
        return False

    def get_menu_items(self) -> Sequence[MenuItem]:
        """Return `menu_items`, or the default entry."""
        if self.menu_items is not None:
            return self.menu_items
        text = self.title.replace("&", "&&")
        return [MenuItem(self.name, text, previews_selection=self.uses_target)]


def override_target(project: Project, node: str | None, state: str | None) -> Project:
    """Return `project` with the given parts of its target replaced.

    The saved state applies only if no `node` is given, and the saved sensitivity goal only if the
    node is unchanged. Names are validated later, against the engine's unrolled network.
    """
    config = project.analysis
    if not node:
        return project.with_analysis(state=state) if state else project

    sensitivity = config.sensitivity
    if node != config.target:
        sensitivity = replace_options(sensitivity, goal=None)
    return project.with_analysis(target=node, state=state or "", sensitivity=sensitivity)
