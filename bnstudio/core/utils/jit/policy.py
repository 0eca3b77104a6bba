"""The choice between interpreting a kernel call and waiting for its machine code.

Loading numba and compiling a kernel are fixed costs. Calls are interpreted until their estimated
time adds up to about that cost, so the total is at most twice that of the better choice.
"""

import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from bnstudio.core.errors import BnError
lazy from bnstudio.core.utils.jit import background

MODE_VARIABLE = "BNSTUDIO_KERNELS"
"""The environment variable that selects one of `MODES`."""

MODES = ("auto", "compiled", "interpreted")

LOAD_BUDGET_SECONDS = 0.3
"""Interpreter time, over all kernels, after which numba is loaded."""

COMPILE_BUDGET_SECONDS = 3.0
"""Interpreter time, for each uncached kernel, after which a call waits for the compiler."""

_MAX_SHORT_CALL_SECONDS = 0.1
_SHORT_CALL_COST_FACTOR = 0.1

compile_listeners: list[Callable[[], object]] = []
"""Functions to call, on the waiting thread, whenever a call starts to wait for the compiler."""

_mode_override: ContextVar[str | None] = ContextVar("mode_override", default=None)
_budget_lock = threading.Lock()
_remaining_load_seconds = LOAD_BUDGET_SECONDS
_remaining_compile_seconds: dict[str, float] = defaultdict(lambda: COMPILE_BUDGET_SECONDS)
_waiting_thread_ids: set[int] = set()


def get_mode() -> str:
    """Return one of `MODES`: the tier that is forced, or "auto"."""
    if os.environ.get("NUMBA_DISABLE_JIT") == "1":
        return "interpreted"

    mode = os.environ.get(MODE_VARIABLE) or "auto"
    if mode not in MODES:
        raise BnError(f"{MODE_VARIABLE} is {mode!r}, but must be one of {', '.join(MODES)}.")
    if mode == "auto":
        return _mode_override.get() or mode
    return mode


@contextmanager
def require_compiled() -> Iterator[None]:
    """Make this thread's kernel calls wait for machine code, however cheap they are."""
    with _mode_override.set("compiled"):
        yield


def can_defer_loading(seconds: float) -> bool:
    """Return whether to interpret a call instead of loading numba.

    `seconds` is the call's estimated time in the interpreter, and is deducted from the budget.
    """
    global _remaining_load_seconds
    mode = get_mode()
    if mode != "auto":
        return mode == "interpreted"

    with _budget_lock:
        _remaining_load_seconds -= seconds
        return _remaining_load_seconds >= 0


def prefer_machine_code() -> None:
    """Make later calls look for machine code first, loading numba if it is not yet loaded."""
    global _remaining_load_seconds
    with _budget_lock:
        _remaining_load_seconds = -1.0


def can_defer_compiling(kernel_name: str, seconds: float) -> bool:
    """Return whether to interpret a call to a kernel that is not in the cache.

    If so, the call's estimated `seconds` are deducted from the kernel's budget, and a background
    process starts to compile the kernels. While that runs, only a fraction of a short call's time
    is deducted, so that a loop of such calls does not block before the build has finished.
    """
    if get_mode() != "auto":
        return False
    if seconds <= _MAX_SHORT_CALL_SECONDS and background.is_building():
        seconds *= _SHORT_CALL_COST_FACTOR

    with _budget_lock:
        if seconds > _remaining_compile_seconds[kernel_name]:
            return False
        _remaining_compile_seconds[kernel_name] -= seconds
    background.start_build()
    return True


@contextmanager
def report_compiling() -> Iterator[None]:
    """Call `compile_listeners`, and mark this thread as waiting for the compiler."""
    thread_id = threading.get_ident()
    _waiting_thread_ids.add(thread_id)
    try:
        for listener in compile_listeners:
            listener()
        yield
    finally:
        _waiting_thread_ids.discard(thread_id)


def is_compiling() -> bool:
    """Return whether this process, or its background process, is compiling."""
    return bool(_waiting_thread_ids) or background.is_building()
