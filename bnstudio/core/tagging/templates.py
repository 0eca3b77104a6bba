"""Feature templates, and the parser of their text format.

Each line of the format is a template such as `word.lower[-1]|word.lower[0]`, a `[group]` heading,
or a `penalty = 0.5` setting for the current group. A template joins terms with "|", and a term is
a column, any functions to apply to it, and an offset from the current token.
"""

import os
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bnstudio import package_data
from bnstudio.core.errors import BnError, FileError, ParseError
from bnstudio.core.utils.file_io import read_text
from bnstudio.core.utils.formatting import format_list
from bnstudio.core.utils.path_types import PathLike

TEMPLATE_PRESETS = ("default", "chunking")
TRANSITION_GROUP = "transitions"
DEFAULT_GROUP = ""
EXTRA_COLUMN = "extra"

_BIAS_TEMPLATE = "bias"
_DEFAULT_PENALTY = 1.0
_MAX_PENALTY = 1e9
_MAX_TEMPLATES = 500
_MAX_QUOTED_LENGTH = 60  # Of a term in an error message.

_GROUP_HEADING = re.compile(r"\[ ?(.+?) ?\]")
_PENALTY_SETTING = re.compile(r"(?i:penalty) ?[=:]? ?(.*)")
_PENALTY_VALUE = re.compile(r"(\d{1,9}([.,]\d*)?|\.\d+)(e-\d+)?")
_TERM = re.compile(r"(?P<column>\w+)(?P<functions>(?:\.\w+)*) ?\[ ?(?P<offset>[-+]?\d{1,3}) ?\]")
_AFFIX_FUNCTION = re.compile(r"(?P<side>prefix|suffix)(?P<length>[1-9]\d?)")
_REPEATED_CHARACTER = re.compile(r"(.)\1+")


def _compute_pattern(text: str) -> str:
    """Replace letters and digits by their class: "Pump-12" becomes "Xxxx-dd"."""
    symbols = []
    for character in text:
        if character.isupper():
            symbols.append("X")
        elif character.isalpha():
            symbols.append("x")
        elif character.isdigit():
            symbols.append("d")
        else:
            symbols.append(character)
    return "".join(symbols)


def _compute_shape(text: str) -> str:
    """Return the pattern with repeats collapsed: "Pump-12" becomes "Xx-d"."""
    return _REPEATED_CHARACTER.sub(r"\1", _compute_pattern(text))


_FUNCTIONS: dict[str, Callable[[str], str]] = {
    "lower": str.lower,
    "pattern": _compute_pattern,
    "shape": _compute_shape,
}


class ColumnTransform(NamedTuple):
    """A corpus column, and the functions that are applied in order to each of its cells."""

    column: str
    function_names: tuple[str, ...]

    def __str__(self) -> str:
        return ".".join((self.column, *self.function_names))

    def transform_cells(self, cells: Sequence[str]) -> list[str]:
        """Normalise each cell to Unicode NFC, and apply the functions to it."""
        values = [unicodedata.normalize("NFC", cell) for cell in cells]
        for name in self.function_names:
            if match := _AFFIX_FUNCTION.fullmatch(name):
                length = int(match["length"])
                affix = slice(length) if match["side"] == "prefix" else slice(-length, None)
                values = [value[affix] for value in values]
            else:
                values = list(map(_FUNCTIONS[name], values))
        return values


type Term = tuple[ColumnTransform, int]
"""A transformed column, and the offset from the current token at which it is read."""


class FeatureTemplate(NamedTuple):
    """A conjunction of terms, and its penalty group.

    The template with no terms is the bias, which is active on every token.
    """

    terms: tuple[Term, ...]
    group: str

    def __str__(self) -> str:
        if not self.terms:
            return _BIAS_TEMPLATE
        return "|".join(f"{transform}[{offset}]" for transform, offset in self.terms)


@dataclass(frozen=True)
class TemplateSet:
    """Feature templates, and the L2 penalty of each group of weights.

    The penalty of `DEFAULT_GROUP` applies to every group that has no entry in `penalties`.
    """

    templates: tuple[FeatureTemplate, ...]
    penalties: Mapping[str, float]

    def get_penalty(self, group: str) -> float:
        """Return the coefficient of the squared weights of `group` in the loss."""
        default_penalty = self.penalties.get(DEFAULT_GROUP, _DEFAULT_PENALTY)
        return self.penalties.get(group, default_penalty)

    def with_penalties(self, penalties: Mapping[str, float]) -> TemplateSet:
        """Return a copy in which `penalties` override those of the same groups."""
        template_groups = [template.group for template in self.templates if template.group]
        groups = dict.fromkeys([*template_groups, TRANSITION_GROUP])
        for group, penalty in penalties.items():
            if group and group not in groups:
                raise BnError(f"The templates have no group {group!r}, only {format_list(groups)}.")
            if not 0 <= penalty <= _MAX_PENALTY:
                raise BnError(f"A penalty must be a number from 0 to 1e9, not {penalty}.")
        return TemplateSet(self.templates, {**self.penalties, **penalties})

    def expand_extra_columns(self, extra_columns: Sequence[str]) -> tuple[FeatureTemplate, ...]:
        """Return the templates, with each that reads "extra" repeated for each extra column.

        Templates with the same terms are merged, and take the group of the last.
        """
        expanded_templates = []
        for template in self.templates:
            if any(transform.column == EXTRA_COLUMN for transform, _ in template.terms):
                expanded_templates += [_bind_extra_column(template, name) for name in extra_columns]
            else:
                expanded_templates.append(template)

        templates_by_terms = {template.terms: template for template in expanded_templates}
        return tuple(templates_by_terms.values())


def _bind_extra_column(template: FeatureTemplate, column: str) -> FeatureTemplate:
    """Return `template` with `column` substituted for "extra"."""
    terms = []
    for transform, offset in template.terms:
        if transform.column == EXTRA_COLUMN:
            transform = transform._replace(column=column)
        terms.append((transform, offset))
    return FeatureTemplate(tuple(terms), template.group)


def read_template_text(preset_or_path: PathLike) -> str:
    """Return the text of a preset, or of a template file after checking that it parses."""
    if preset_or_path in TEMPLATE_PRESETS:
        preset_directory = package_data.get_directory("resources") / "templates"
        return read_text(preset_directory / f"{preset_or_path}.txt")

    if not os.path.exists(preset_or_path):  # noqa: PTH110 - pathlib raises on a long name.
        presets = format_list(TEMPLATE_PRESETS)
        raise FileError(preset_or_path, f"It is neither a file nor a preset ({presets}).")
    try:
        text = read_text(preset_or_path)
        parse_templates(text)
    except ParseError as error:
        raise FileError(preset_or_path, str(error), error.line) from None
    return text


def parse_templates(text: str) -> TemplateSet:
    """Parse the text of a template file, in which "#" starts a comment."""
    templates = []
    penalties = {}
    group = DEFAULT_GROUP
    for line_number, raw_line in enumerate(text.split("\n"), 1):
        content, _, _ = raw_line.partition("#")
        line = " ".join(content.split())
        if heading := _GROUP_HEADING.fullmatch(line):
            group = heading[1]
        elif setting := _PENALTY_SETTING.fullmatch(line):
            penalties[group] = _parse_penalty(setting[1], line_number)
        elif line:
            terms = parse_template_terms(line, line_number)
            templates.append(FeatureTemplate(terms, group))

    if not 0 < len(templates) <= _MAX_TEMPLATES:
        raise ParseError(
            f"There must be from 1 to {_MAX_TEMPLATES} templates, one per line, not "
            f"{len(templates):,}."
        )
    return TemplateSet(tuple(templates), penalties)


def parse_template_terms(line: str, line_number: int | None = None) -> tuple[Term, ...]:
    """Parse one template, ignoring letter case. `line_number` is for error messages."""
    line = line.lower()
    if line == _BIAS_TEMPLATE:
        return ()
    return tuple(_parse_term(text.strip(), line_number) for text in line.split("|"))


def _parse_term(text: str, line_number: int | None) -> Term:
    match = _TERM.fullmatch(text)
    if match is None:
        raise ParseError(
            f"{text[:_MAX_QUOTED_LENGTH]!r} is not a term such as word[0] or "
            "word.lower.suffix3[-1].",
            line_number,
        )

    function_names = tuple(match["functions"].split(".")[1:])
    for name in function_names:
        if name not in _FUNCTIONS and not _AFFIX_FUNCTION.fullmatch(name):
            choices = format_list([*_FUNCTIONS, "prefixN", "suffixN"])
            raise ParseError(f"There is no function {name!r}, only {choices}.", line_number)
    return ColumnTransform(match["column"], function_names), int(match["offset"])


def _parse_penalty(text: str, line_number: int) -> float:
    """Parse a non-negative number, which may have a decimal comma."""
    if not _PENALTY_VALUE.fullmatch(text):
        raise ParseError("A penalty must be a number, as in 'penalty = 0.5'.", line_number)
    return float(text.replace(",", "."))
