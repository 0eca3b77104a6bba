"""Options for learning from a data table, and `LearningConfig`, which holds them all.

Project files store these structs directly, so their field names are file keys. Command-line flags
and form fields are derived from the declarations; see `bnstudio.core.utils.options`.
"""

from typing import Annotated, Literal

from msgspec import Meta, field

from bnstudio.core.data.settings import DEFAULT_COLUMN_SETTINGS, ColumnSettings
from bnstudio.core.model.state_change import StateChange
from bnstudio.core.utils.options import (
    BaseOptions,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    override_options,
    replace_options,
)
from bnstudio.core.utils.output_policy import is_same_file

# These are not `type` aliases, so that `get_args` returns their values.
SearchMethod = Literal["auto", "hill-climbing", "tabu", "pc", "chow-liu", "naive-bayes", "tan"]
ScoreName = Literal["bic", "light-bic", "bdeu", "k2", "aic"]
ExploreMethod = Literal[
    "pca", "ppca", "factor-analysis", "ica", "fisher", "canonical-variates", "k-means", "mixture"
]
RatingsKind = Literal["ratings", "long", "grid", "answers", "pairs"]
RatingsMethod = Literal["auto", "pearson", "products", "items", "factorisation"]

type NamePairs = tuple[tuple[str, str], ...]

MAX_VALIDATION_FOLDS = 10_000
RATINGS_LAYOUTS = ("long", "grid")

_SEARCH_METHOD_TITLES = {
    "auto": "Best search",
    "hill-climbing": "Hill climbing",
    "tabu": "Tabu search",
    "pc": "PC-stable",
    "chow-liu": "Chow-Liu tree",
    "naive-bayes": "Naive Bayes",
    "tan": "Tree-augmented naive Bayes",
}
_SCORE_TITLES = {"bic": "BIC", "light-bic": "Light BIC", "bdeu": "BDeu", "k2": "K2", "aic": "AIC"}
_RATINGS_KIND_TITLES = {
    "ratings": "Ratings",
    "long": "Ratings, one in each row",
    "grid": "Ratings, in a grid",
    "answers": "Right and wrong answers",
    "pairs": "Winners and losers",
}
_RATINGS_METHOD_TITLES = {
    "auto": "Best on held-out ratings",
    "pearson": "Like users, by Pearson",
    "products": "Like users, by products",
    "items": "Like items",
    "factorisation": "Matrix factorisation",
}


class FitOptions(BaseOptions, frozen=True, kw_only=True):
    """Options for estimating parameters, by counting or by expectation maximisation (EM)."""

    smoothing: Annotated[
        NonNegativeFloat | None,
        Meta(
            title="Smoothing (cases per cell)",
            description="Pseudo-count that is added to each CPT cell.",
            extra={"none_text": "automatic"},
        ),
    ] = None
    prior_weight: Annotated[
        NonNegativeFloat,
        Meta(
            title="Prior weight (cases per row)",
            description="Number of cases that each row of the current CPTs is worth as a prior.",
        ),
    ] = 0.0
    max_iterations: Annotated[
        PositiveInt,
        Meta(title="Maximum EM iterations", description="Maximum number of EM iterations."),
    ] = 100
    tolerance: Annotated[
        NonNegativeFloat,
        Meta(
            title="EM tolerance",
            description="Relative gain in the objective below which EM has converged.",
        ),
    ] = 1e-6
    restarts: Annotated[
        PositiveInt | None,
        Meta(
            title="EM starts",
            description="Number of starting points for EM. The best fit is kept.",
            extra={"none_text": "automatic"},
        ),
    ] = None
    variance_floor: Annotated[
        NonNegativeFloat | None,
        Meta(
            title="Variance floor",
            description="Minimum variance of a continuous node.",
            extra={"none_text": "automatic"},
        ),
    ] = None
    seed: Annotated[NonNegativeInt, Meta(title="Seed", description="Random seed.")] = 0


class SearchOptions(BaseOptions, frozen=True, kw_only=True):
    """Options for structure learning."""

    method: Annotated[
        SearchMethod,
        Meta(
            title="Method",
            description="Structure learning algorithm.",
            extra={"choice_titles": _SEARCH_METHOD_TITLES},
        ),
    ] = "auto"
    score: Annotated[
        ScoreName,
        Meta(
            title="Score",
            description="Score that the search maximises.",
            extra={"choice_titles": _SCORE_TITLES},
        ),
    ] = "bic"
    target: Annotated[
        str,
        Meta(
            title="Target (naive Bayes, trees)",
            description="Class variable of naive Bayes and TAN, or the root of a Chow-Liu tree.",
        ),
    ] = ""
    from_present: Annotated[
        bool,
        Meta(
            title="Start from the current arcs",
            description="Start the search from the network's arcs instead of an empty graph.",
        ),
    ] = False
    continuous: Annotated[
        bool,
        Meta(
            title="Make continuous nodes of numeric columns",
            description="Model numeric columns as linear Gaussian nodes, without discretisation.",
        ),
    ] = False
    required: Annotated[
        NamePairs,
        Meta(title="Required arcs", description="Arcs that the graph must have."),
    ] = ()
    forbidden: Annotated[
        NamePairs,
        Meta(title="Forbidden arcs", description="Arcs that the graph must not have."),
    ] = ()
    max_parents: Annotated[
        PositiveInt | None,
        Meta(
            title="Maximum parents",
            description="Maximum number of parents of a node.",
            extra={"none_text": "no limit"},
        ),
    ] = None
    arc_penalty: Annotated[
        NonNegativeFloat,
        Meta(
            title="Penalty for each arc (log odds)",
            description="Amount that each arc subtracts from the graph's log prior.",
        ),
    ] = 0.0
    favour: Annotated[
        NonNegativeFloat,
        Meta(
            title="Favour the current arcs by (log odds)",
            description=(
                "Amount that is subtracted from the graph's log prior for each arc in which it "
                "differs from the network."
            ),
        ),
    ] = 0.0
    equivalent_sample_size: Annotated[
        float,
        Meta(
            gt=0,
            le=1e9,
            title="BDeu's equivalent sample size",
            description="Equivalent sample size of the BDeu score's prior.",
        ),
    ] = 1.0
    alpha: Annotated[
        float,
        Meta(
            gt=0,
            lt=1,
            title="PC's significance level (alpha)",
            description="Significance level of the PC algorithm's independence tests.",
            extra={"step": 0.01},
        ),
    ] = 0.01
    bootstrap: Annotated[
        int,
        Meta(
            ge=0,
            le=10_000,
            title="Bootstrap resamples",
            description="Number of bootstrap resamples for estimating each arc's confidence.",
        ),
    ] = 0


class MultiOutputOptions(BaseOptions, frozen=True, kw_only=True):
    """Options for predicting several columns jointly with a conditional random field."""

    targets: Annotated[
        tuple[str, ...],
        Meta(title="Targets", description="Columns to predict."),
    ] = ()
    links: Annotated[
        NamePairs | None,
        Meta(
            title="Links",
            description="Pairs of targets that depend directly on each other.",
            extra={"none_text": "a learned tree"},
        ),
    ] = None
    penalty: Annotated[
        NonNegativeFloat,
        Meta(title="Penalty", description="Coefficient of the L2 penalty on the weights."),
    ] = 1.0


class CompareOptions(BaseOptions, frozen=True, kw_only=True):
    """Options for comparing predictive models on the same cross-validation folds."""

    target: Annotated[str, Meta(title="Target", description="Column to predict.")] = ""
    folds: Annotated[
        int,
        Meta(ge=2, le=100, title="Folds", description="Number of cross-validation folds."),
    ] = 5
    by: Annotated[
        Literal["log_loss", "accuracy"],
        Meta(
            title="Rank by",
            description="Metric that ranks classifiers. Regression models are ranked by RMSE.",
            extra={"choice_titles": {"log_loss": "Log loss", "accuracy": "Accuracy"}},
        ),
    ] = "log_loss"
    models: Annotated[
        tuple[str, ...],
        Meta(
            title="Models",
            description="Models to compare. By default, all that suit the target.",
        ),
    ] = ()
    fixed: Annotated[
        dict[str, dict[str, float | str]],
        Meta(
            title="Fixed hyperparameters",
            description="Hyperparameter values by model, which are used instead of being tuned.",
        ),
    ] = field(default_factory=dict)


class ValidateOptions(BaseOptions, frozen=True, kw_only=True):
    """Options for cross-validating a network's prediction of one target."""

    target: Annotated[str, Meta(title="Target", description="Column or node to predict.")] = ""
    folds: Annotated[
        int,
        Meta(
            ge=2,
            le=MAX_VALIDATION_FOLDS,
            title="Folds",
            description="Number of cross-validation folds.",
        ),
    ] = 5
    refit: Annotated[
        bool,
        Meta(
            title="Refit this network",
            description="Refit the network's CPTs in each fold instead of learning a structure.",
        ),
    ] = False


class PredictOptions(BaseOptions, frozen=True, kw_only=True):
    """Options for predicting a node for each row of a table."""

    target: Annotated[str, Meta(title="Target", description="Node to predict for each row.")] = ""


class ExploreOptions(BaseOptions, frozen=True, kw_only=True):
    """Options for projecting or clustering the rows of a table."""

    method: Annotated[
        ExploreMethod,
        Meta(title="Method", description="Projection or clustering method."),
    ] = "pca"
    columns: Annotated[
        tuple[str, ...],
        Meta(title="Columns", description="Columns to use. By default, the numeric ones."),
    ] = ()
    count: Annotated[
        PositiveInt | None,
        Meta(
            title="Components or clusters",
            description="Number of components or clusters.",
            extra={"none_text": "automatic"},
        ),
    ] = None
    standardise: Annotated[
        bool,
        Meta(title="Standardise", description="Scale each numeric column to unit variance."),
    ] = True
    colour_by: Annotated[
        str,
        Meta(
            title="Colour by",
            description="Column that colours the plot, and has a discriminant method's classes.",
        ),
    ] = ""
    axes: Annotated[
        tuple[NonNegativeInt, NonNegativeInt],
        Meta(title="Axes", description="Indices of the two components that are plotted."),
    ] = (0, 1)


class RatingsOptions(BaseOptions, frozen=True, kw_only=True):
    """Options for modelling ratings, test responses or pairwise comparisons."""

    kind: Annotated[
        RatingsKind | None,
        Meta(
            title="What the table holds",
            description="What the table holds. With 'ratings', only the layout is detected.",
            extra={"none_text": "detected", "choice_titles": _RATINGS_KIND_TITLES},
        ),
    ] = None
    method: Annotated[
        RatingsMethod,
        Meta(
            title="Method",
            description="Collaborative filtering method.",
            extra={"choice_titles": _RATINGS_METHOD_TITLES},
        ),
    ] = "auto"
    user: Annotated[str, Meta(title="User", description="User whose ratings are predicted.")] = ""
    item: Annotated[
        str,
        Meta(title="Item", description="Item whose rating is predicted. By default, the best."),
    ] = ""
    listing: Annotated[
        Literal["items", "people"],
        Meta(
            title="What to list",
            description="Whether a Rasch model's item difficulties or abilities are listed.",
            extra={"choice_titles": {"items": "Items", "people": "People"}},
        ),
    ] = "items"

    @property
    def layout(self) -> str:
        """The layout of a table of ratings: "long", "grid", or "" if it is to be detected."""
        return self.kind if self.kind in RATINGS_LAYOUTS else ""


class LearningConfig(BaseOptions, frozen=True, kw_only=True):
    """A link to a data file, with every option needed to repeat the learning on another file.

    The fields that are option structs, from `fit` to `ratings`, are called sections. `columns`
    has an entry only for a column whose settings differ from the defaults.
    """

    path: Annotated[str, Meta(title="Data file", description="Path of the data file.")] = ""
    sheet: Annotated[str, Meta(title="Sheet", description="Worksheet to read.")] = ""
    header_row: Annotated[
        NonNegativeInt | None,
        Meta(
            title="Header row",
            description="Number of the header row, counted from 1. 0 means no header.",
            extra={"none_text": "detected"},
        ),
    ] = None
    columns: Annotated[
        dict[str, ColumnSettings],
        Meta(title="Columns", description="Settings by column name."),
    ] = field(default_factory=dict)
    fit: FitOptions = FitOptions()
    search: SearchOptions = SearchOptions()
    together: MultiOutputOptions = MultiOutputOptions()
    compare: CompareOptions = CompareOptions()
    validate: ValidateOptions = ValidateOptions()
    predict: PredictOptions = PredictOptions()
    explore: ExploreOptions = ExploreOptions()
    ratings: RatingsOptions = RatingsOptions()

    def find_section(self, name: str) -> str | None:
        """Return which of "fit", "search" and "together" has the option `name`, or None.

        These three sections share no field name, so their options need no qualification.
        """
        for section in ("fit", "search", "together"):
            if name in getattr(self, section).__struct_fields__:
                return section
        return None

    def with_values(self, **values: object) -> LearningConfig:
        """Return a copy with new values for its own fields or those that `find_section` finds."""
        changes: dict[str, object] = {}
        values_by_section: dict[str, dict[str, object]] = {}
        for name, value in values.items():
            if section := self.find_section(name):
                values_by_section.setdefault(section, {})[name] = value
            else:
                changes[name] = value

        for section, section_values in values_by_section.items():
            changes[section] = replace_options(getattr(self, section), **section_values)
        return replace_options(self, **changes)

    def with_options(self, section: str, /, **values: object) -> LearningConfig:
        """Return a copy with new values in `section`, such as "explore"."""
        options = replace_options(getattr(self, section), **values)
        return replace_options(self, **{section: options})

    def with_overrides(self, section: str, /, **overrides: object) -> LearningConfig:
        """Return `with_options` of those `overrides` that are not None."""
        options = override_options(getattr(self, section), **overrides)
        return replace_options(self, **{section: options})

    def with_compare_options(self, **values: object) -> LearningConfig:
        """Return a copy with new values in the section "compare"."""
        return self.with_options("compare", **values)

    def with_column(self, name: str, /, **values: object) -> LearningConfig:
        """Return a copy with new values in the `ColumnSettings` of the column `name`."""
        columns = dict(self.columns)
        columns[name] = replace_options(columns.get(name, DEFAULT_COLUMN_SETTINGS), **values)
        non_default_columns = {
            column: settings
            for column, settings in columns.items()
            if settings != DEFAULT_COLUMN_SETTINGS
        }
        return replace_options(self, columns=non_default_columns)

    def with_data_path(self, path: str) -> LearningConfig:
        """Return a copy that links to `path`.

        If that is another file, the options that describe one file are reset: the sheet, the
        header row, the decimal marks and the kind of ratings.
        """
        if is_same_file(path, self.path):
            return self

        config = replace_options(self, path=path, sheet="", header_row=None)
        config = config.with_options("ratings", kind=None)
        for name in self.columns:
            config = config.with_column(name, decimal="")
        return config

    def get_column_name(self, node: str) -> str:
        """Return the name of the column that is mapped to `node`, or else `node` itself."""
        for name, settings in self.columns.items():
            if settings.node == node:
                return name
        return node

    def with_node_renamed(self, old: str, new: str | None) -> LearningConfig:
        """Return a copy that refers to the node `old` as `new`, or not at all if that is None."""
        if new == old:
            return self

        config = self
        for section in ("search", "validate", "predict"):
            if getattr(self, section).target == old:
                config = config.with_options(section, target=new or "")

        column = self.get_column_name(old)
        config = config.with_column(column, node="" if new in (None, column) else new)
        return config.with_options(
            "search",
            required=_rename_node_in_arcs(self.search.required, old, new),
            forbidden=_rename_node_in_arcs(self.search.forbidden, old, new),
        )

    def with_state_change(self, node: str, change: StateChange) -> LearningConfig:
        """Return a copy in which values that matched a renamed or merged state still match it."""
        renamed_states = {}
        for old_state in change.before:
            new_state = change.map_state(old_state)
            if new_state and new_state != old_state:
                renamed_states[old_state] = new_state

        column = self.get_column_name(node)
        recode = dict(renamed_states)
        for label, state in self.columns.get(column, DEFAULT_COLUMN_SETTINGS).recode.items():
            recode[label] = renamed_states.get(state, state)

        recode = {label: state for label, state in recode.items() if label != state}
        return self.with_column(column, recode=recode)


def _rename_node_in_arcs(arcs: NamePairs, old: str, new: str | None) -> NamePairs:
    """Return `arcs` with the node `old` renamed, or without its arcs if `new` is None."""
    if not new:
        return tuple(arc for arc in arcs if old not in arc)

    renaming = {old: new}
    return tuple(
        (renaming.get(parent, parent), renaming.get(child, child)) for parent, child in arcs
    )
