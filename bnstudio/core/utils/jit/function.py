"""The wrapper for a function that runs both as Python and under numba."""

import builtins
import sys
from collections.abc import Callable
from functools import cache, update_wrapper
from types import FunctionType
from typing import Any


@cache
def read_module_source(module_name: str) -> bytes:
    """Return a module's source as it was at the first call, which is made during its import.

    A later edit to the file therefore cannot change the cache key of code that is already loaded.
    """
    spec: Any = sys.modules[module_name].__spec__
    source: bytes = spec.loader.get_data(spec.origin)
    return source


class JitFunction:
    """A Python function, and the numba options with which it is compiled.

    Attributes
    ----------
    function
        The undecorated function.
    options
        Further keyword arguments for `numba.njit`.
    name
        The function's name, qualified by its module.
    module_source
        The source of that module, which is part of the cache key.
    """

    def __init__(self, function: Callable[..., Any], **options: bool) -> None:
        assert isinstance(function, FunctionType)
        update_wrapper(self, function)
        self.function = function
        self.options = options
        self.name = f"{function.__module__}.{function.__name__}"
        self.module_source = read_module_source(function.__module__)

    def __call__(self, *arguments: Any) -> Any:
        """Call the undecorated function."""
        return self.function(*arguments)

    def get_globals(self) -> dict[str, object]:
        """Return the module globals that the function refers to, with lazy imports resolved."""
        module = sys.modules[self.function.__module__]
        referenced_names = self.function.__code__.co_names
        return {name: getattr(module, name) for name in referenced_names if name in vars(module)}

    def rebind_globals(self, convert: Callable[[Any], object]) -> FunctionType:
        """Return a copy of the function in which each global `value` is `convert(value)`."""
        namespace = {name: convert(value) for name, value in self.get_globals().items()}
        namespace["__name__"] = self.function.__module__
        namespace["__builtins__"] = builtins
        return FunctionType(self.function.__code__, namespace, argdefs=self.function.__defaults__)
