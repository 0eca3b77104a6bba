"""Parsing locale-formatted numbers in data, such as 1.5, 1,5, 1 234,5, $1,234.50 or 15%."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from bnstudio.core.errors import DataError
from bnstudio.core.utils.array_types import FloatArray

TYPED_DECIMAL_MARK = "typed"
"""The default mark of a workbook: numeric cells are read with a point, whatever the locale."""

_THOUSANDS_SEPARATORS = frozendict({".": ",", ",": "."})  # By decimal mark.
_IGNORED_SYMBOL = re.compile(r"[$€£¥%\s'’]")
_NUMBER_LIKE = re.compile(r"[-+]?(?:\d[\d.,]*|[.,]\d+)(?:[eE][-+]?\d+)?")
# In 1,234 and 1.234, the mark can be either a decimal mark or a thousands separator.
_AMBIGUOUS_NUMBER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def parse_formatted_numbers(
    labels: Sequence[str], column_name: str, default_mark: str, chosen_mark: str = ""
) -> FloatArray:
    """Parse the labels of one column as numbers, with one decimal mark for all of them.

    Parameters
    ----------
    labels
        The texts to parse. Currency and percent signs are ignored, so "15%" is 15.
    column_name
        The column to name in an error.
    default_mark
        The mark that the file's format implies: ".", ",", `TYPED_DECIMAL_MARK`, or "" for none.
        It applies only if `labels` do not show which mark is in use.
    chosen_mark
        The mark that the user set, or "" to infer it.

    Returns
    -------
    FloatArray
        One value for each label, which is NaN if the label is not a finite number.

    Raises
    ------
    DataError
        If the decimal mark is ambiguous.
    """
    texts = [_strip_formatting(label) for label in labels]
    number_texts = {index: text for index, text in enumerate(texts) if _NUMBER_LIKE.fullmatch(text)}
    mark = chosen_mark or _infer_decimal_mark(
        list(number_texts.values()), column_name, default_mark
    )
    thousands_separator = _THOUSANDS_SEPARATORS[mark]
    well_formed_number = _compile_number_pattern(mark)

    values = np.full(len(texts), np.nan)
    for index, text in number_texts.items():
        if default_mark == TYPED_DECIMAL_MARK and "," not in text and text.count(".") == 1:
            values[index] = float(text)
        elif well_formed_number.fullmatch(text):
            values[index] = float(text.replace(thousands_separator, "").replace(mark, "."))
        elif text.count(thousands_separator) == 1 and mark not in text:
            # As in "2,5" among decimal points: it groups no thousands, so it is a decimal mark.
            values[index] = float(text.replace(thousands_separator, "."))
    return np.where(np.isfinite(values), values, np.nan)


def has_ambiguous_decimal_mark(labels: Sequence[str]) -> bool:
    """Return whether `labels` have numbers such as 1,234 or 1.234, and none shows the mark."""
    texts = map(_strip_formatting, labels)
    marked_numbers = [
        text for text in texts if _NUMBER_LIKE.fullmatch(text) and ("." in text or "," in text)
    ]
    return bool(marked_numbers) and all(map(_AMBIGUOUS_NUMBER.fullmatch, marked_numbers))


def _strip_formatting(label: str) -> str:
    """Remove symbols and spaces, and convert the accounting negative "($12)" to "-12"."""
    text = unicodedata.normalize("NFKC", label)
    text = _IGNORED_SYMBOL.sub("", text).replace("−", "-")
    # "(1,5)" is more likely a pair or an interval than -1.5.
    if text.startswith("(") and text.endswith(")") and "," not in text[-3:]:
        return f"-{text[1:-1]}"
    return text


def _compile_number_pattern(decimal_mark: str) -> re.Pattern[str]:
    """Return the pattern of a number with valid digit groups, such as 1,234,567 or 12,34,567."""
    separator = re.escape(_THOUSANDS_SEPARATORS[decimal_mark])
    integer_part = rf"(?:\d*|\d{{1,3}}(?:{separator}\d{{2,3}})*{separator}\d{{3}})"
    fraction_part = rf"(?:{re.escape(decimal_mark)}\d*)?"
    return re.compile(rf"[-+]?{integer_part}{fraction_part}(?:[eE][-+]?\d+)?")


def _infer_decimal_mark(texts: list[str], column_name: str, default_mark: str) -> str:
    """Return the decimal mark of the numbers `texts`, by a majority of the unambiguous ones.

    A number votes for its last mark, so "2,5" and "1.234,5" vote for the comma. A mark that is
    repeated and alone separates thousands, so "1.234.567" also votes for the comma.

    Without votes, `default_mark` decides: "1,234" is 1234 if it is ".", and 1.234 if it is ",".
    Two cases remain ambiguous, and raise `DataError`: "1,234" with no default, and "1.234" with a
    default of ",".
    """
    ambiguous_texts = []
    votes = {".": 0, ",": 0}
    for text in texts:
        marks = [character for character in text if character in ".,"]
        if _AMBIGUOUS_NUMBER.fullmatch(text):
            ambiguous_texts.append(text)
        elif len(marks) > 1 and len(set(marks)) == 1:
            votes["," if marks[0] == "." else "."] += 1
        elif marks:
            votes[marks[-1]] += 1

    if any(votes.values()):
        return "," if votes[","] > votes["."] else "."
    if not ambiguous_texts or default_mark in (".", TYPED_DECIMAL_MARK):
        return "."

    example = ambiguous_texts[0]
    if not default_mark and "." in example:
        return "."
    if default_mark == "," and "," in example:
        return ","
    raise DataError(
        f"In the column {column_name!r}, {example} could be a decimal or a number of thousands. "
        "Set the column's decimal mark, or save the file without thousands separators."
    )
