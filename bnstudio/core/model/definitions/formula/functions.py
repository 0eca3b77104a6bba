"""The operators, functions and distributions of formulas. All are vectorised."""

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np


class FormulaFunction(NamedTuple):
    """A callable of formulas. `parameter_names` ends in "…" if it is variadic."""

    parameter_names: tuple[str, ...]
    apply: Callable[..., Any]


def _define(signature: str, apply: Callable[..., Any]) -> FormulaFunction:
    return FormulaFunction(tuple(signature.split()), apply)


def _is_close(a: Any, b: Any) -> Any:
    """Compare with a relative tolerance, so that 0.1 + 0.2 equals 0.3."""
    return np.isclose(a, b, rtol=1e-12, atol=0)


OPERATORS: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "%": np.mod,
    "^": np.power,
    "==": _is_close,
    "!=": lambda a, b: ~_is_close(a, b),
    "<": lambda a, b: (a < b) & ~_is_close(a, b),
    ">": lambda a, b: (a > b) & ~_is_close(a, b),
    "<=": lambda a, b: (a < b) | _is_close(a, b),
    ">=": lambda a, b: (a > b) | _is_close(a, b),
    "and": np.logical_and,
    "or": np.logical_or,
    "not": np.logical_not,
    "negative": np.negative,
}

CONSTANTS = {"pi": np.pi, "true": 1.0, "false": 0.0}

FUNCTIONS = {
    **{
        name: _define("x", getattr(np, name))
        for name in (
            "abs",
            "sqrt",
            "exp",
            "log",
            "log10",
            "log2",
            "floor",
            "ceil",
            "sign",
            "sin",
            "cos",
            "tan",
            "tanh",
        )
    },
    "ln": _define("x", np.log),
    "round": _define("x", lambda x: np.sign(x) * np.floor(np.abs(x) + 0.5)),
    "logistic": _define("x", lambda x: 1 / (1 + np.exp(-x))),
    "pow": _define("x power", np.power),
    "clip": _define("x low high", np.clip),
    "min": _define("x …", lambda *values: reduce(np.minimum, values)),
    "max": _define("x …", lambda *values: reduce(np.maximum, values)),
    "sum": _define("x …", lambda *values: reduce(np.add, values)),
    "mean": _define("x …", lambda *values: reduce(np.add, values) / len(values)),
    "if": _define("condition then else", np.where),
}

# Each function returns the name of a distribution in `scipy.stats`, followed by its arguments.
DISTRIBUTIONS = {
    "normal": _define("mean sd", lambda mean, sd: ("norm", mean, np.where(sd == 0, 1e-150, sd))),
    "truncnormal": _define(
        "mean sd low high", lambda m, sd, a, b: ("truncnorm", (a - m) / sd, (b - m) / sd, m, sd)
    ),
    "lognormal": _define("log_mean log_sd", lambda mean, sd: ("lognorm", sd, 0, np.exp(mean))),
    "uniform": _define("low high", lambda low, high: ("uniform", low, high - low)),
    "triangular": _define(
        "low mode high", lambda a, mode, b: ("triang", (mode - a) / (b - a), a, b - a)
    ),
    "exponential": _define("rate", lambda rate: ("expon", 0, 1 / rate)),
    "gamma": _define("shape scale", lambda shape, scale: ("gamma", shape, 0, scale)),
    "weibull": _define("shape scale", lambda shape, scale: ("weibull_min", shape, 0, scale)),
    "beta": _define("a b", lambda a, b: ("beta", a, b)),
    "bernoulli": _define("p", lambda p: ("bernoulli", p)),
    "binomial": _define("n p", lambda n, p: ("binom", n, p)),
    "poisson": _define("mean", lambda mean: ("poisson", mean)),
}
