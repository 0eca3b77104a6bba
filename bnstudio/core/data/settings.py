"""Options for interpreting the columns of a data table, and for generating one by sampling.

Project files store these structs directly, so their field names are file keys.
"""

from typing import Annotated, Literal

from msgspec import Meta, field

from bnstudio.core.utils.options import BaseOptions, NonNegativeInt

type ColumnRole = Literal["auto", "labels", "number", "ignore", "weight", "sequence"]
type BinMethod = Literal["quantile", "width", "supervised", "edges"]

NON_NODE_ROLES = ("ignore", "weight", "sequence")
DEFAULT_NA_VALUES = ("?", "*", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null")

_BIN_METHOD_TITLES = {
    "quantile": "Equal counts",
    "width": "Equal widths",
    "supervised": "Supervised",
    "edges": "Custom edges",
}
_COLUMN_ROLE_TITLES = {
    "auto": "Automatic",
    "labels": "Labels",
    "number": "Numbers",
    "ignore": "Ignored",
    "weight": "Case weights",
    "sequence": "Sequence ID",
}
_DECIMAL_MARK_TITLES = {"": "Automatic", ".": "Point", ",": "Comma"}


class DiscretisationOptions(BaseOptions, frozen=True, kw_only=True):
    """Options for discretising a numeric column into bins."""

    method: Annotated[
        BinMethod,
        Meta(
            title="Discretisation",
            description="How the bin edges are chosen.",
            extra={"choice_titles": _BIN_METHOD_TITLES},
        ),
    ] = "quantile"
    count: Annotated[int, Meta(ge=2, le=100, title="Bins", description="Number of bins.")] = 4
    edges: Annotated[
        tuple[float, ...],
        Meta(title="Edges", description="Bin edges, for the method 'edges'."),
    ] = ()
    against: Annotated[
        str,
        Meta(
            title="Class column",
            description="Column whose states the bins are to predict, for the method 'supervised'.",
        ),
    ] = ""


class ColumnSettings(BaseOptions, frozen=True, kw_only=True):
    """Options for interpreting one column of a data table."""

    role: Annotated[
        ColumnRole,
        Meta(
            title="Use as",
            description="What the column holds.",
            extra={"choice_titles": _COLUMN_ROLE_TITLES},
        ),
    ] = "auto"
    node: Annotated[
        str,
        Meta(title="Node", description="Name of the column's node, if it is not the column's."),
    ] = ""
    missing: Annotated[
        tuple[str, ...] | None,
        Meta(
            title="Missing-value codes",
            description="Codes that mean a missing value, in place of the usual ones.",
            extra={"none_text": "?, *, NA, NaN and the like"},
        ),
    ] = None
    recode: Annotated[
        dict[str, str],
        Meta(title="Recode values", description="Replacement for each value that is recoded."),
    ] = field(default_factory=dict)
    keep_case: Annotated[
        bool,
        Meta(title="Match case", description="Treat labels that differ in case as distinct."),
    ] = False
    decimal: Annotated[
        Literal["", ".", ","],
        Meta(
            title="Decimal mark",
            description="Decimal mark of numbers. By default it is detected.",
            extra={"choice_titles": _DECIMAL_MARK_TITLES},
        ),
    ] = ""
    bins: DiscretisationOptions = DiscretisationOptions()
    tier: Annotated[
        int,
        Meta(
            ge=0,
            title="Tier",
            description="Structure learning adds no arc into an earlier tier. 0 means no tier.",
        ),
    ] = 0


DEFAULT_COLUMN_SETTINGS = ColumnSettings()


class SamplingOptions(BaseOptions, frozen=True, kw_only=True):
    """Options for exporting cases that are sampled from a network."""

    count: Annotated[
        int,
        Meta(ge=1, title="Cases", description="Number of cases to sample."),
    ] = 1000
    missing: Annotated[
        float,
        Meta(
            ge=0,
            le=1,
            title="Fraction of values missing",
            description="Probability that each value is replaced by a missing value.",
            extra={"step": 0.05},
        ),
    ] = 0.0
    seed: Annotated[NonNegativeInt, Meta(title="Seed", description="Random seed.")] = 0
