"""Process-wide limits on the threads and warnings of scikit-learn, SciPy and BLAS."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

lazy from threadpoolctl import threadpool_limits

_lock = threading.Lock()
_applied_settings = ExitStack()
_reference_count = 0


@contextmanager
def limit_library_threads() -> Iterator[None]:
    """Limit BLAS and OpenMP to one thread, and hide convergence and numerical warnings.

    Both settings are global and several fits may run at once, so they are reference-counted: the
    first caller applies them and the last restores them. Deprecation warnings are not hidden.
    """
    global _reference_count
    import sklearn  # noqa: F401 - its thread pools can only be limited once they are loaded.

    with _lock:
        if _reference_count == 0:
            _apply_settings()
        _reference_count += 1
    try:
        yield
    finally:
        with _lock:
            _reference_count -= 1
            if _reference_count == 0:
                _applied_settings.close()


def _apply_settings() -> None:
    _applied_settings.enter_context(warnings.catch_warnings())
    _applied_settings.enter_context(threadpool_limits(1))
    for category in (UserWarning, RuntimeWarning):
        warnings.filterwarnings("ignore", category=category, module="sklearn|scipy")
