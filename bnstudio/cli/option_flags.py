"""Command-line flags that are derived from the fields of option structs.

A command adds flags with `add_option_flags` or `add_option_flag`, and reads them back with
`apply_option_flags`::

    add_option_flags(parser, FitOptions)
    add_option_flag(parser, SearchOptions, "required", "--require", metavar=("PARENT", "CHILD"))
    ...
    config = apply_option_flags(args, project.learning_config)

A flag that is not given leaves the option as it is, so flags override what a project saved. The
field's type selects the kind of flag:

======================  ==========================================================
`int`, `float`, `str`   Takes one value.
`Literal`, `StrEnum`    Takes one of the choices.
`bool`                  Takes no value, and sets the opposite of the default. A flag
                        that sets True also has a ``--no-`` form.
``tuple[X, ...]``       Can be repeated. If X is a tuple, it takes a value per item.
======================  ==========================================================

`bnstudio.core.utils.options` describes how to declare a field.
"""

import re
from argparse import BooleanOptionalAction, Namespace, _ActionsContainer
from collections.abc import Collection, Iterable
from typing import Any, get_args

from bnstudio.core.utils.options import BaseOptions, OptionField, get_option_fields, replace_options

_CAPITALISED_WORD = re.compile(r"[A-Z][a-z]*\b")
_DEFAULT_METAVARS = {int: "N", float: "NUMBER", str: "NAME"}


def add_option_flags(
    parser: _ActionsContainer, options_type: type[BaseOptions], names: Iterable[str] | None = None
) -> None:
    """Add a flag for each field in `names`, by default all, to a parser or an argument group."""
    for name in options_type.__struct_fields__ if names is None else names:
        add_option_flag(parser, options_type, name)


def add_option_flag(
    parser: _ActionsContainer,
    options_type: type[BaseOptions],
    name: str,
    *flags: str,
    metavar: str | tuple[str, ...] | None = None,
    choices: Collection[str] | None = None,
    required: bool = False,
) -> None:
    """Add the flag for the field `name` of `options_type`.

    Parameters
    ----------
    *flags
        The flag's spellings. By default, ``--max-parents`` for the field `max_parents`, and
        ``--no-name`` for a Boolean field that defaults to True.
    metavar
        The placeholder for the value in the help text.
    choices
        The valid values, if the field does not declare them or the flag takes only some.
    required
        Whether the command needs the flag.
    """
    field = get_option_fields(options_type)[name]
    if not flags:
        prefix = "--no-" if field.default is True else "--"
        flags = (prefix + name.replace("_", "-"),)

    help_text = _format_help(field, show_default=not required)
    if choices and metavar and not field.choices:
        help_text += f" (one of {', '.join(choices)})"

    parser.add_argument(
        *flags,
        dest=_get_destination(options_type, name),
        default=None,
        required=required,
        help=help_text.replace("%", "%%"),
        **_get_value_keywords(field, metavar, choices or list(field.choices)),
    )


def get_flag_values(args: Namespace, options_type: type[BaseOptions]) -> dict[str, Any]:
    """Return the values of the flags of `options_type` that were given, by field name."""
    values = {}
    for name in options_type.__struct_fields__:
        value = getattr(args, _get_destination(options_type, name), None)
        if value is not None:
            values[name] = value
    return values


def apply_option_flags[OptionsT: BaseOptions](args: Namespace, options: OptionsT) -> OptionsT:
    """Return `options` overridden by the flags that were given, nested structs included.

    Raises
    ------
    BnError
        If a value is out of range.
    """
    values = get_flag_values(args, type(options))
    for name in options.__struct_fields__:
        section = getattr(options, name)
        if isinstance(section, BaseOptions):
            updated_section = apply_option_flags(args, section)
            if updated_section is not section:
                values[name] = updated_section
    return replace_options(options, **values) if values else options


def _get_destination(options_type: type[BaseOptions], name: str) -> str:
    """Return the flag's attribute in the namespace, qualified because structs share field names."""
    return f"{options_type.__name__}.{name}"


def _get_value_keywords(
    field: OptionField, metavar: str | tuple[str, ...] | None, choices: Collection[str]
) -> dict[str, Any]:
    """Return the keywords of `add_argument` that say how the flag's values are parsed."""
    if field.value_type is bool:
        return {"action": "store_false" if field.default else BooleanOptionalAction}

    keywords: dict[str, Any] = {}
    value_type = field.value_type
    if field.item_type is not None:
        keywords["action"] = "append"
        value_type = field.item_type
        if member_types := get_args(value_type):
            keywords["nargs"] = len(member_types)
            value_type = member_types[0]
    if value_type not in _DEFAULT_METAVARS:
        raise TypeError(f"No flag can be derived from the type of the field {field.name!r}.")

    keywords["type"] = value_type
    if choices:
        keywords["choices"] = choices
        # Without a metavar, argparse lists the choices.
        keywords["metavar"] = metavar
    else:
        keywords["metavar"] = metavar or _DEFAULT_METAVARS[value_type]
    return keywords


def _format_help(field: OptionField, *, show_default: bool) -> str:
    """Return the description in argparse's style: in lower case, and with no final full stop."""
    text = (field.description or field.title).removesuffix(".")
    if _CAPITALISED_WORD.match(text):
        text = text[0].lower() + text[1:]

    if field.value_type is bool:
        return f"do not {text}" if field.default else text

    default = field.none_text if field.default is None else field.default
    if show_default and default not in ("", ()):
        return f"{text} (default: {default})"
    return text
