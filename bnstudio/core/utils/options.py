"""The base class of option structs, and introspection of their fields.

An option is declared once, as a field of a `BaseOptions` subclass::

    class FitOptions(BaseOptions, frozen=True, kw_only=True):
        restarts: Annotated[
            Annotated[int, Meta(ge=1, le=100)] | None,
            Meta(
                title="EM starts",
                description="Number of starting points for EM.",
                extra={"none_text": "automatic"},
            ),
        ] = None

msgspec enforces the type and the range, in project files and in `replace_options`.
`cli.option_flags` derives a command-line flag from the field, and `gui.widgets.options_form` a
form field. Choices are a `Literal` or a `StrEnum`. `Meta.extra` may have these keys:

``none_text``
    What None means, such as "no limit".
``choice_titles``
    A mapping from each choice to its label. A choice without one is labelled with its value.
``step``
    The increment that the arrow keys apply in a numeric form field.
"""

from collections.abc import Mapping
from enum import Enum
from functools import cache
from types import NoneType
from typing import (
    Annotated,
    Any,
    Literal,
    NamedTuple,
    TypeAliasType,
    Union,
    get_args,
    get_origin,
)

import msgspec
from msgspec import Meta

from bnstudio.core.errors import BnError

type NonNegativeInt = Annotated[int, Meta(ge=0, le=2**62)]
type PositiveInt = Annotated[int, Meta(ge=1, le=10**6)]
type NonNegativeFloat = Annotated[float, Meta(ge=0, le=1e12)]


class BaseOptions(
    msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True
):
    """Base class of the immutable option structs that project files store directly.

    Unknown fields are rejected, because a field that was dropped on loading would be lost at the
    next save. The constructor does not validate its arguments; `replace_options` does.
    """


class NumberRange(NamedTuple):
    """The bounds of a numeric option. A bound of None means unbounded."""

    minimum: float | None = None
    maximum: float | None = None
    excludes_minimum: bool = False
    excludes_maximum: bool = False

    def describe(self) -> str:
        """Return the bounds as text, such as "at least 0 and less than 1"."""
        conditions = []
        if self.minimum is not None:
            relation = "greater than" if self.excludes_minimum else "at least"
            conditions.append(f"{relation} {_format_bound(self.minimum)}")
        if self.maximum is not None:
            relation = "less than" if self.excludes_maximum else "at most"
            conditions.append(f"{relation} {_format_bound(self.maximum)}")
        return " and ".join(conditions)


class OptionField(NamedTuple):
    """The declaration of one option, in the form that flags and form fields are derived from.

    Attributes
    ----------
    name
        The attribute name in the struct.
    title
        A short label. If none is declared, it is derived from `name`.
    description
        One or more sentences, or "".
    default
        The default value, or `msgspec.NODEFAULT` if the field is required.
    value_type
        The type without None and annotations, such as `int`, `str` or `tuple`.
    item_type
        For ``tuple[X, ...]``, the type X, such as ``str`` or ``tuple[str, str]``. Otherwise None.
    is_nullable
        Whether None is a valid value.
    choices
        The label of each valid value, in order of declaration. Empty if there is no fixed set.
    range
        The bounds of a number.
    none_text, step
        The entries of `Meta.extra`; see the module's docstring.
    """

    name: str
    title: str
    description: str
    default: Any
    value_type: Any
    item_type: Any
    is_nullable: bool
    choices: Mapping[Any, str]
    range: NumberRange
    none_text: str
    step: float

    def describe_valid_values(self) -> str:
        """Return a noun phrase for the valid choices or numbers, or "" for any other type."""
        if self.choices:
            return "one of " + ", ".join(map(repr, self.choices))
        if self.value_type not in (int, float):
            return ""

        noun = "an integer" if self.value_type is int else "a number"
        bounds = self.range.describe()
        return f"{noun} that is {bounds}" if bounds else noun


@cache
def get_option_fields(options_type: type[BaseOptions]) -> Mapping[str, OptionField]:
    """Return the fields of `options_type` by name, in order of declaration."""
    fields = msgspec.structs.fields(options_type)
    return frozendict({field.name: _inspect_field(field) for field in fields})


def replace_options[OptionsT: BaseOptions](options: OptionsT, /, **values: object) -> OptionsT:
    """Return a copy of `options` with the given field values, validated and converted.

    Lists become tuples, dicts become nested structs, and NumPy values become Python values.

    Raises
    ------
    BnError
        If a name is not a field, or a value has the wrong type or is out of range.
    """
    options_type = type(options)
    file_keys = dict(zip(options.__struct_fields__, options.__struct_encode_fields__, strict=True))
    for name in values:
        if name not in file_keys:
            valid_names = ", ".join(file_keys)
            raise BnError(f"The option {name!r} is not valid: expected one of {valid_names}.")

    merged_values = msgspec.structs.asdict(options) | values
    document = {file_keys[name]: value for name, value in merged_values.items()}
    try:
        builtin_document = msgspec.to_builtins(document, enc_hook=_convert_array_like)
        return msgspec.convert(builtin_document, options_type)
    except (msgspec.ValidationError, TypeError) as error:
        for name, value in values.items():
            expected = get_option_fields(options_type)[name].describe_valid_values()
            if expected and str(error).endswith(f"`$.{file_keys[name]}`"):
                raise BnError(f"{name}={value!r} is not valid: expected {expected}.") from None
        raise BnError(f"An option is not valid: {error}.") from None


def override_options[OptionsT: BaseOptions](options: OptionsT, /, **overrides: object) -> OptionsT:
    """Return `replace_options` of those `overrides` that are not None."""
    values = {name: value for name, value in overrides.items() if value is not None}
    return replace_options(options, **values) if values else options


def _convert_array_like(value: object) -> object:
    """Convert a NumPy or pandas value, which msgspec cannot encode, to Python values."""
    if not hasattr(value, "tolist"):
        raise TypeError(f"a value of type {type(value).__name__} is not supported")
    return value.tolist()


def _inspect_field(field: msgspec.structs.FieldInfo) -> OptionField:
    # `msgspec.inspect` would unwrap the annotation too, but it sorts the values of a Literal.
    annotation, metadata, is_nullable = _unwrap_annotation(field.type)
    extra = {**(meta.extra or {}) for meta in metadata}
    value_type = get_origin(annotation) or annotation
    type_arguments = get_args(annotation)

    values: tuple[Any, ...] = ()
    if value_type is Literal:
        values = type_arguments
    elif isinstance(value_type, type) and issubclass(value_type, Enum):
        values = tuple(member.value for member in value_type)
    if values:
        value_type = type(values[0])
    choice_titles = extra.get("choice_titles", {})

    item_type = None
    if value_type is tuple and type_arguments[-1] is Ellipsis:
        item_type, _, _ = _unwrap_annotation(type_arguments[0])

    default = field.default
    if field.default_factory is not msgspec.NODEFAULT:
        default = field.default_factory()

    return OptionField(
        name=field.name,
        title=_get_meta_value(metadata, "title") or field.name.replace("_", " ").capitalize(),
        description=_get_meta_value(metadata, "description") or "",
        default=default,
        value_type=value_type,
        item_type=item_type,
        is_nullable=is_nullable,
        choices=frozendict({value: choice_titles.get(value, str(value)) for value in values}),
        range=_get_number_range(metadata),
        none_text=extra.get("none_text", ""),
        step=extra.get("step", 1),
    )


def _unwrap_annotation(annotation: Any) -> tuple[Any, list[Meta], bool]:
    """Strip `type` aliases, `Annotated` and ``| None`` from `annotation`.

    Return the inner type, the `Meta` objects from outermost to innermost, and whether None is
    allowed.
    """
    metadata: list[Meta] = []
    is_nullable = False
    while True:
        arguments = get_args(annotation)
        if isinstance(annotation, TypeAliasType):
            annotation = annotation.__value__
        elif get_origin(annotation) is Annotated:
            metadata += [meta for meta in reversed(arguments) if isinstance(meta, Meta)]
            annotation = arguments[0]
        elif get_origin(annotation) is Union and len(arguments) == 2 and NoneType in arguments:
            is_nullable = True
            [annotation] = [member for member in arguments if member is not NoneType]
        else:
            return annotation, metadata, is_nullable


def _get_meta_value(metadata: list[Meta], attribute: str) -> Any:
    """Return the first value of `attribute` in `metadata` that is not None."""
    values = (getattr(meta, attribute) for meta in metadata)
    return next((value for value in values if value is not None), None)


def _get_number_range(metadata: list[Meta]) -> NumberRange:
    greater_than = _get_meta_value(metadata, "gt")
    less_than = _get_meta_value(metadata, "lt")
    return NumberRange(
        minimum=_get_meta_value(metadata, "ge") if greater_than is None else greater_than,
        maximum=_get_meta_value(metadata, "le") if less_than is None else less_than,
        excludes_minimum=greater_than is not None,
        excludes_maximum=less_than is not None,
    )


def _format_bound(bound: float) -> str:
    return f"{bound:,}" if isinstance(bound, int) else f"{bound:g}"
