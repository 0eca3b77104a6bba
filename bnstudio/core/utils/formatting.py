"""Formatting of numbers, lists and names for messages, the GUI and the command line."""

import math
import re
from collections.abc import Container, Iterable
from functools import lru_cache

# exp() of a value of greater magnitude is near the end of the range of a float.
_MAX_EXP_ARGUMENT = 700
# From this value on, rounding to three significant figures gives 1000.
_THREE_FIGURE_LIMIT = 999.5
_SORT_KEY_DIGITS = 20


def format_list(items: Iterable[str], max_items: int = 12) -> str:
    """Join `items` as 'a, b and c'. Those after the first `max_items` become 'and 5 more'."""
    parts = list(items)
    if len(parts) > max_items:
        omitted_count = len(parts) - max_items
        parts = [*parts[:max_items], f"{omitted_count:,} more"]

    leading_text = ", ".join(parts[:-1])
    return " and ".join(text for text in (leading_text, *parts[-1:]) if text)


def format_count(count: int, noun: str) -> str:
    """Format a count with a noun that has a regular plural: '1 row', '1,200 rows'."""
    if count == 1:
        return f"{count:,} {noun}"
    return f"{count:,} {noun}s"


def format_percent(probability: float) -> str:
    """Format a probability as a short percentage, never rounding it to 0% or 100%."""
    if probability <= 0:
        return "0%"
    if probability >= 1:
        return "100%"
    if probability < 0.0001:
        return "<0.01%"
    if probability > 0.999:
        return ">99.9%"
    if probability < 0.00995:  # One decimal would show less than 1.0%.
        return f"{100 * probability:.2f}%"
    return f"{100 * probability:.1f}%"


def format_compact_number(value: float) -> str:
    """Format a number, such as a utility or a mean, in about seven characters."""
    magnitude = abs(value)
    if 1000 <= magnitude < 999_999.5:
        return f"{value:,.0f}"

    for multiplier, si_prefix in ((1e9, "G"), (1e6, "M")):
        if multiplier - 0.5 <= magnitude < _THREE_FIGURE_LIMIT * multiplier:
            return f"{value / multiplier:.3g}{si_prefix}"

    # Rounding removes floating-point noise about zero, and adding 0.0 turns -0.0 into 0.0.
    rounded = round(value, 10) + 0.0
    if 0.01 <= magnitude < 1000:
        return f"{rounded:.4g}"
    return f"{rounded:.2g}"


def format_mean_and_sd(mean: float, sd: float) -> str:
    """Format 'mean ± sd' or, if `sd` is 0, the mean alone to eight significant figures."""
    if sd == 0:
        return f"{mean:,.8g}"
    return f"{format_compact_number(mean)} ± {format_compact_number(sd)}"


def format_probability_from_log(log_probability: float) -> str:
    """Format exp(`log_probability`) to six significant figures, even if it would underflow."""
    if abs(log_probability) < _MAX_EXP_ARGUMENT:
        return f"{math.exp(log_probability):.6g}"

    exponent, log10_mantissa = divmod(log_probability / math.log(10), 1)
    return f"{10**log10_mantissa:.6g}e{exponent:.0f}"


def format_duration(seconds: float) -> str:
    """Format a duration in seconds or, below one second, in milliseconds."""
    if seconds >= 0.9995:
        return f"{seconds:.1f} s"
    if seconds < 0.001:
        return f"{seconds * 1000:.2f} ms"
    return f"{seconds * 1000:.3g} ms"


def format_byte_size(byte_count: float) -> str:
    """Format a size to three significant figures, in units that are powers of 1024."""
    size = byte_count
    for unit in ("bytes", "KB", "MB", "GB", "TB"):
        if size < _THREE_FIGURE_LIMIT:
            return f"{size:.3g} {unit}"
        size /= 1024
    return f"{size:.3g} PB"


@lru_cache(maxsize=20_000)
def get_natural_sort_key(text: str) -> tuple[str, str]:
    """Return a key that ignores case and compares digits as numbers: 'Pump 2' < 'pump 10'."""
    padded = re.sub(r"\d+", lambda match: match[0].zfill(_SORT_KEY_DIGITS), text.casefold())
    return padded, text


def make_unique_name(name: str, existing_names: Container[str]) -> str:
    """Return the first of `name`, 'name 2', 'name 3' and so on that is not in `existing_names`.

    If `name` already ends in a number, counting continues from that number.
    """
    if name not in existing_names:
        return name

    stem, _, last_word = name.rpartition(" ")
    if stem and last_word.isdecimal():
        counter = int(last_word) + 1
    else:
        stem = name
        counter = 2

    while f"{stem} {counter}" in existing_names:
        counter += 1
    return f"{stem} {counter}"
