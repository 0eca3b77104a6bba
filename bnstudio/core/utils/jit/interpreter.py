"""Execution of a kernel as Python, with the IEEE 754 arithmetic of its machine code."""

import inspect
import math
from collections.abc import Callable
from functools import cache
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np

from bnstudio.core.utils.jit.function import JitFunction

type CostModel = Callable[..., Any]
"""A function that estimates a call's time in the interpreter, in microseconds.

Its parameters have the names of the kernel parameters that it needs. An estimate within a factor
of about two is sufficient.
"""

_MICROSECONDS_PER_SECOND = 1e6


def _create_ieee_function(name: str) -> Callable[[float], np.float64]:
    """Return `math.<name>`, extended to return an infinity or NaN where it would raise."""
    math_function = getattr(math, name)
    ufunc = getattr(np, name)

    def evaluate(value: float) -> np.float64:
        try:
            return np.float64(math_function(value))
        except ValueError, OverflowError:
            return np.float64(ufunc(value))

    return evaluate


_IEEE_FUNCTIONS = {
    name: _create_ieee_function(name) for name in ("exp", "expm1", "log", "log1p", "sqrt")
}
_IEEE_MATH = SimpleNamespace(vars(math) | _IEEE_FUNCTIONS)
"""The replacement for the `math` module in interpreted kernels."""


class InterpretableFunction(JitFunction):
    """An entry point that Python can interpret, with an estimate of how long that takes."""

    def __init__(self, function: Callable[..., Any], cost_model: CostModel | None = None) -> None:
        super().__init__(function)
        self.cost_model = cost_model

    def interpret(self, *arguments: Any) -> Any:
        """Run the function as Python."""
        return run_interpreted(self, arguments)

    def estimate_seconds(self, arguments: tuple[Any, ...]) -> float:
        """Estimate the time to interpret a call. Without a cost model it is infinite."""
        if self.cost_model is None:
            return math.inf
        parameter_names = _get_parameter_names(self.function)
        arguments_by_name = dict(zip(parameter_names, arguments, strict=True))
        cost_inputs = [arguments_by_name[name] for name in _get_parameter_names(self.cost_model)]
        return float(self.cost_model(*cost_inputs)) / _MICROSECONDS_PER_SECOND


def _get_parameter_names(function: Callable[..., Any]) -> list[str]:
    return inspect.getargs(function.__code__).args


def run_interpreted(function: JitFunction, arguments: tuple[Any, ...]) -> Any:
    """Call `function` as Python. Like numba, return Python scalars instead of NumPy scalars."""
    with np.errstate(all="ignore"):
        result = _link_function(function)(*arguments)
    return _to_python_scalars(result)


def _to_python_scalars(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_to_python_scalars, value))
    if isinstance(value, np.generic):
        return value.item()
    return value


@cache
def _link_function(function: JitFunction) -> FunctionType:
    """Return a copy of `function` that uses `_IEEE_MATH`, as do the kernels that it calls."""
    return function.rebind_globals(_convert_global)


def _convert_global(value: object) -> object:
    if isinstance(value, JitFunction):
        return _link_function(value)
    if value is math:
        return _IEEE_MATH
    return value
