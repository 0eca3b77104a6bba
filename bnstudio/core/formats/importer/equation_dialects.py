"""The functions in GeNIe's, Hugin's and Netica's equations, as bnstudio formula text.

Only functions whose meaning in the other tool is known are listed.
"""

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from bnstudio.core.errors import DefinitionError
from bnstudio.core.model.definitions.formula.functions import DISTRIBUTIONS

type CallTemplate = str | Callable[[list[str]], str]
"""The translation of a call.

It is a format string with {0}, {1} and so on for the arguments or, if their count varies, a
function of the list of arguments.
"""


class EquationDialect(NamedTuple):
    """One tool's equation language.

    Attributes
    ----------
    function_templates
        The translation of each function, keyed by its name in lower case.
    has_state_indices
        Whether a discrete parent without a numeric scale evaluates to the index of its state.
    """

    function_templates: Mapping[str, CallTemplate]
    has_state_indices: bool = False


def _format_variadic_call(name: str, arguments: list[str]) -> str:
    return f"{name}({', '.join(arguments)})"


def _format_infix(operator: str, arguments: list[str]) -> str:
    expression = f" {operator} ".join(f"({argument})" for argument in arguments)
    return f"({expression})"


def _format_choose(arguments: list[str]) -> str:
    """Translate GeNIe's `Choose(index, value0, value1, ...)`."""
    selector, *values = arguments
    cases = [*(str(index), value) for index, value in enumerate(values)]
    return _format_switch([selector, *cases])


def _format_switch(arguments: list[str]) -> str:
    """Translate GeNIe's `Switch(selector, case, value, ..., default)` to an if-else chain.

    The last argument is the else branch, whether or not it has a case of its own.
    """
    # The chain repeats the selector, so a random one would be drawn again for each case.
    called_functions = re.findall(r"(\w+)\(", arguments[0])
    if any(name.lower() in DISTRIBUTIONS for name in called_functions):
        raise DefinitionError(
            "Its equation chooses among cases by a random draw. Give that a node of its own."
        )

    operands = [_parenthesise_expression(argument) for argument in arguments]
    selector, *branches = operands
    cases = zip(branches[:-2:2], branches[1::2], strict=False)
    chain = "".join(f"if {selector} == {case} then {value} else " for case, value in cases)
    return f"({chain}{operands[-1]})"


def _parenthesise_expression(text: str) -> str:
    """Put `text` in parentheses unless it is one word or one string."""
    return text if re.fullmatch(r'\w+|"[^"]*"', text) else f"({text})"


_UNARY_FUNCTIONS = (
    "abs", "sqrt", "exp", "log10", "log2", "floor", "ceil", "sin", "cos", "tan", "tanh",
)  # fmt: skip
_COMMON_FUNCTIONS: dict[str, CallTemplate] = {
    **{name: name + "({0})" for name in _UNARY_FUNCTIONS},
    "min": partial(_format_variadic_call, "min"),
    "max": partial(_format_variadic_call, "max"),
    "if": "if({0}, {1}, {2})",
    "and": partial(_format_infix, "and"),
    "or": partial(_format_infix, "or"),
    "not": "(not ({0}))",
}
_COMMON_DISTRIBUTIONS: dict[str, CallTemplate] = {
    "uniform": "Uniform({0}, {1})",
    "binomial": "Binomial({0}, {1})",
    "poisson": "Poisson({0})",
    "exponential": "Exponential({0})",
    "triangular": "Triangular({0}, {1}, {2})",
    "gamma": "Gamma({0}, {1})",
    "beta": "Beta({0}, {1})",
}

GENIE_DIALECT = EquationDialect(
    {
        **_COMMON_FUNCTIONS,
        **_COMMON_DISTRIBUTIONS,
        "normal": "Normal({0}, {1})",
        "lognormal": "Lognormal({0}, {1})",
        "bernoulli": "Bernoulli({0})",
        "ln": "ln({0})",
        "pow": "pow({0}, {1})",
        "sum": partial(_format_infix, "+"),
        "choose": _format_choose,
        "switch": _format_switch,
    },
    has_state_indices=True,
)

HUGIN_DIALECT = EquationDialect(
    {
        **_COMMON_FUNCTIONS,
        **_COMMON_DISTRIBUTIONS,
        "normal": "Normal({0}, sqrt({1}))",  # Hugin's second parameter is the variance.
        "log": "ln({0})",
    }
)

NETICA_DIALECT = EquationDialect({**_COMMON_FUNCTIONS, "log": "ln({0})"})

# Netica's *Dist functions are densities of their first argument. One is equivalent to a
# distribution only if it is the whole equation and that argument is the node itself.
NETICA_DISTRIBUTION_DIALECT = EquationDialect(
    {
        **NETICA_DIALECT.function_templates,
        "normaldist": "Normal({1}, {2})",
        "uniformdist": "Uniform({1}, {2})",
        "poissondist": "Poisson({1})",
        "binomialdist": "Binomial({1}, {2})",
    }
)
