"""Option structs are introspected and validated from their declarations."""

from enum import StrEnum
from typing import Annotated, Literal, get_args

import msgspec
import numpy as np
import pytest
from msgspec import Meta

from bnstudio.core.analysis.options import AnalysisConfig
from bnstudio.core.data.settings import ColumnSettings, SamplingOptions
from bnstudio.core.errors import BnError
from bnstudio.core.learning.options import LearningConfig
from bnstudio.core.tagging.options import TaggingConfig
from bnstudio.core.utils.options import (
    BaseOptions,
    NumberRange,
    PositiveInt,
    get_option_fields,
    override_options,
    replace_options,
)


class Colour(StrEnum):
    RED = "red"
    BLUE = "blue"


class ExampleOptions(BaseOptions, frozen=True, kw_only=True):
    limit: Annotated[
        PositiveInt | None,
        Meta(title="Row limit", description="Maximum rows.", extra={"none_text": "no limit"}),
    ] = None
    level: Annotated[float, Meta(gt=0, lt=1)] = 0.5
    order: Annotated[Literal["z", "a"], Meta(extra={"choice_titles": {"z": "Last"}})] = "z"
    colour: Colour = Colour.RED
    arcs: tuple[tuple[str, str], ...] = ()
    row_count: int = msgspec.field(default=1, name="rows")


FIELDS = get_option_fields(ExampleOptions)


def iter_declared_fields(options):
    """Yield (struct type, field) for every option in `options` and its nested structs."""
    for field in get_option_fields(type(options)).values():
        if isinstance(field.default, BaseOptions):
            yield from iter_declared_fields(field.default)
        else:
            yield type(options), field


ROOT_TYPES = (LearningConfig, ColumnSettings, SamplingOptions, TaggingConfig, AnalysisConfig)
DECLARED_FIELDS = [*iter_declared_fields(options_type()) for options_type in ROOT_TYPES]


def test_metadata_is_read_through_aliases_and_unions():
    field = FIELDS["limit"]
    assert (field.title, field.description) == ("Row limit", "Maximum rows.")
    assert (field.value_type, field.range) == (int, NumberRange(1, 10**6))
    assert (field.is_nullable, field.none_text) == (True, "no limit")


def test_title_defaults_to_field_name():
    assert FIELDS["row_count"].title == "Row count"


def test_literal_choices_keep_declared_order():
    assert list(FIELDS["order"].choices.items()) == [("z", "Last"), ("a", "a")]


def test_enum_members_are_choices():
    assert list(FIELDS["colour"].choices) == ["red", "blue"]
    assert replace_options(ExampleOptions(), colour="blue").colour is Colour.BLUE


def test_variadic_tuple_has_item_type():
    assert FIELDS["arcs"].item_type == tuple[str, str]


def test_replace_converts_lists_and_numpy_values():
    options = replace_options(ExampleOptions(), limit=np.int64(3), arcs=[["A", "B"]])
    assert options == ExampleOptions(limit=3, arcs=(("A", "B"),))
    assert type(options.limit) is int


def test_replace_uses_attribute_name_of_renamed_field():
    assert replace_options(ExampleOptions(), row_count=7).row_count == 7


def test_override_skips_none():
    options = override_options(ExampleOptions(limit=3), limit=None, level=0.25)
    assert options == ExampleOptions(limit=3, level=0.25)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"level": 1}, "level=1 is not valid: expected a number that is greater than 0 and less"),
        ({"level": float("nan")}, "level=nan is not valid"),
        ({"limit": 2.5}, "limit=2.5 .* an integer that is at least 1 and at most 1,000,000"),
        ({"order": "m"}, "order='m' is not valid: expected one of 'z', 'a'"),
        ({"row_count": "many"}, "row_count='many' is not valid: expected an integer"),
        ({"arcs": [["A"]]}, r"length 2.*arcs\[0\]"),
        ({"limit": object()}, "type object is not supported"),
        ({"size": 1}, "'size' is not valid: expected one of limit, level"),
    ],
)
def test_invalid_value_is_reported(values, message):
    with pytest.raises(BnError, match=message):
        replace_options(ExampleOptions(), **values)


def test_every_option_has_a_description():
    undescribed = [field.name for _, field in DECLARED_FIELDS if not field.description]
    assert undescribed == []


def test_declared_choice_titles_cover_exactly_the_choices():
    checked_count = 0
    for options_type, field in DECLARED_FIELDS:
        annotation = options_type.__annotations__[field.name]
        meta = get_args(getattr(annotation, "__value__", annotation))[-1]  # It may be an alias.
        if choice_titles := (meta.extra or {}).get("choice_titles"):
            assert choice_titles == field.choices, field.name
            checked_count += 1
    assert checked_count > 0
