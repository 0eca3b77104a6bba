"""The decorators that define kernels. None of them imports numba."""

from collections.abc import Callable
from typing import Any, cast

from bnstudio.core.utils.jit import policy
from bnstudio.core.utils.jit.function import JitFunction
from bnstudio.core.utils.jit.interpreter import CostModel, InterpretableFunction
lazy from bnstudio.core.utils.jit.compiler import get_dispatcher

# Only other kernels call an inlined function, so it needs no wrapper for Python or for C.
_INLINE_OPTIONS = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}


class Kernel(InterpretableFunction):
    """A function that takes positional arguments and, once compiled, releases the GIL."""

    def __init__(self, function: Callable[..., Any], cost_model: CostModel | None = None) -> None:
        super().__init__(function, cost_model)
        self._dispatcher: Callable[..., Any] | None = None

    def __call__(self, *arguments: Any) -> Any:
        """Run the kernel in the tier that `policy` chooses."""
        if self._dispatcher is None:
            if policy.can_defer_loading(self.estimate_seconds(arguments)):
                return self.interpret(*arguments)
            self._dispatcher = get_dispatcher(self)
        return self._dispatcher(*arguments)


def kernel[FunctionT: Callable[..., Any]](function: FunctionT) -> FunctionT:
    """Define a kernel that is compiled, or loaded from the cache, on its first call."""
    return cast(FunctionT, Kernel(function))


def tiered_kernel[FunctionT: Callable[..., Any]](
    cost_model: CostModel,
) -> Callable[[FunctionT], FunctionT]:
    """Define a kernel whose cheap calls are interpreted until its machine code is ready.

    The interpreter follows NumPy's rules for scalars, so the kernel must not mix `uint64` with
    `int64`, and must widen a narrow integer before arithmetic that could overflow it.
    """

    def decorate(function: Callable[..., Any]) -> Any:
        return Kernel(function, cost_model)

    return decorate


def inline_kernel[FunctionT: Callable[..., Any]](function: FunctionT) -> FunctionT:
    """Define a function that is inlined into the kernels that call it."""
    return cast(FunctionT, JitFunction(function, **_INLINE_OPTIONS))


def inline_kernel_no_alloc[FunctionT: Callable[..., Any]](function: FunctionT) -> FunctionT:
    """Define an `inline_kernel` that allocates no array, and so needs no reference counting."""
    return cast(FunctionT, JitFunction(function, **_INLINE_OPTIONS, _nrt=False))
