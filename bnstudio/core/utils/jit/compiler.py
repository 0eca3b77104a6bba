"""Compilation of kernels by numba, through a cache that is keyed on all that they depend on.

numba's own cache ignores edits to other files, and raises if its files are damaged or read-only.
"""

import hashlib
import pickle
import sys
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.registry import CPUDispatcher, cpu_target
from numba.core.runtime import rtsys

from bnstudio import core
from bnstudio.core.utils.jit import background, intrinsics, llvm_intrinsics, policy
from bnstudio.core.utils.jit.cache import CacheEntry
from bnstudio.core.utils.jit.function import JitFunction, read_module_source
from bnstudio.core.utils.jit.interpreter import InterpretableFunction

# Reassociation lets sums vectorise. The other fast-math flags would break infinities.
_NUMBA_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "nsz"}}
_LOCK_TIMEOUT_SECONDS = 60
_DIGEST_LENGTH = 32  # In hexadecimal digits.

# Every module that defines a kernel has this statement.
_DECORATOR_IMPORT = b"from bnstudio.core.utils.jit.kernel import"
# The toolchain digest covers the versions of these packages, so their source is not hashed.
_VERSIONED_PACKAGES = ("math", "numpy")

_COMPILER_SOURCES = [read_module_source(name) for name in (__name__, llvm_intrinsics.__name__)]
_dispatchers: dict[JitFunction, Any] = {}
_dispatchers_lock = threading.RLock()


def get_dispatcher(function: JitFunction) -> Callable[..., Any]:
    """Return the numba dispatcher of `function`. It compiles nothing until it is called."""
    with _dispatchers_lock:
        if function not in _dispatchers:
            _dispatchers[function] = _create_dispatcher(function)
        dispatcher: Callable[..., Any] = _dispatchers[function]
    policy.prefer_machine_code()
    return dispatcher


def get_build_marker() -> CacheEntry:
    """Return the entry that is written once the current source of all kernels is compiled."""
    digest = hashlib.sha256(compute_toolchain_digest().encode())
    for source in read_kernel_sources():
        digest.update(source)
    return CacheEntry(f"build-finished-{digest.hexdigest()[:_DIGEST_LENGTH]}")


def read_kernel_sources() -> list[bytes]:
    """Return the source of each module that may define a kernel, without importing any."""
    paths = sorted(Path(core.__file__).parent.rglob("*.py"))
    sources = (path.read_bytes() for path in paths)
    return [source for source in sources if _DECORATOR_IMPORT in source]


def build_missing_kernels() -> None:
    """Unless a build has completed, run one in the background process and wait for it."""
    policy.prefer_machine_code()
    if get_build_marker().read() is None:
        background.start_build()
        background.wait_for_build()


@cache
def compute_toolchain_digest() -> str:
    """Hash what all machine code depends on: the compiler, its options and the processor."""
    settings = (
        sys.implementation.cache_tag,
        getattr(sys, "abiflags", ""),
        [library.__version__ for library in (numba, llvmlite, np)],
        cpu_target.target_context.codegen().magic_tuple(),
        numba.config.OPT,
        numba.config.BOUNDSCHECK,
        _COMPILER_SOURCES,
        intrinsics.LANE_COUNT,
    )
    return hashlib.sha256(repr(settings).encode()).hexdigest()[:_DIGEST_LENGTH]


@cache
def compute_source_digest(function: JitFunction) -> bytes:
    """Hash the source of `function`, of all that it calls, and the constants that they read."""
    digest = hashlib.sha256(function.module_source + repr(function.options).encode())
    for value in function.get_globals().values():
        if isinstance(value, JitFunction):
            digest.update(compute_source_digest(value))
        elif isinstance(value, ModuleType):
            package_name, _, _ = value.__name__.partition(".")
            if package_name not in _VERSIONED_PACKAGES:
                digest.update(read_module_source(value.__name__))
        else:
            digest.update(pickle.dumps(value))
    return digest.digest()


def _create_dispatcher(function: JitFunction) -> Any:
    """Create a cached dispatcher for a kernel, or an uncached one for an inlined function."""
    linked_function = function.rebind_globals(_convert_global)
    if isinstance(function, InterpretableFunction):
        return _KernelDispatcher(function, linked_function)
    return numba.njit(**function.options, **_NUMBA_OPTIONS)(linked_function)


def _convert_global(value: Any) -> Any:
    """Replace a JIT function by its dispatcher, and an intrinsic by its LLVM implementation."""
    if isinstance(value, JitFunction):
        return get_dispatcher(value)
    if getattr(value, "__module__", None) == intrinsics.__name__:
        return getattr(llvm_intrinsics, value.__name__)
    return value


class _KernelCache(NullCache):  # type: ignore[misc]
    """numba's cache interface, with one `CacheEntry` for each signature."""

    def __init__(self, kernel: InterpretableFunction) -> None:
        self._kernel = kernel

    def get_entry(self, signature: tuple[Any, ...]) -> CacheEntry:
        """Return the entry for the kernel's machine code for the argument types `signature`."""
        key = (compute_toolchain_digest(), compute_source_digest(self._kernel), signature)
        digest = hashlib.sha256(repr(key).encode()).hexdigest()[:_DIGEST_LENGTH]
        return CacheEntry(f"{self._kernel.function.__name__}-{digest}")

    def load_overload(self, signature: tuple[Any, ...], context: Any) -> Any:
        """Return the cached `CompileResult`, or None on a miss."""
        payload = self.get_entry(signature).read()
        if payload is None:
            return None

        # Machine code needs only numba's runtime. `context.refresh()` would also import every
        # function that numba can compile, which takes longer than all the rest of loading.
        rtsys.initialize(context)
        return CompileResult._rebuild(context, *pickle.loads(payload))

    def save_overload(self, signature: tuple[Any, ...], result: Any) -> None:
        """Store a `CompileResult`, unless it embeds addresses that only this process can use."""
        if not result.library.has_dynamic_globals:
            payload = serialize.dumps(result._reduce())
            self.get_entry(signature).write(payload)


class _KernelDispatcher(CPUDispatcher):  # type: ignore[misc]
    """A dispatcher that consults `policy` before it compiles."""

    def __init__(self, kernel: InterpretableFunction, linked_function: Callable[..., Any]) -> None:
        super().__init__(linked_function, targetoptions={"nopython": True, **_NUMBA_OPTIONS})
        self._kernel = kernel
        self._cache = _KernelCache(kernel)

    def _compile_for_args(self, *arguments: Any) -> Any:
        """Return the function that numba will call, when no loaded signature fits `arguments`."""
        signature = tuple(map(self.typeof_pyval, arguments))
        entry = self._cache.get_entry(signature)
        if entry.read() is not None:  # numba loads it through `load_overload`.
            return super()._compile_for_args(*arguments)

        estimated_seconds = self._kernel.estimate_seconds(arguments)
        if policy.can_defer_compiling(self._kernel.name, estimated_seconds):
            return self._kernel.interpret

        # If another process holds the lock, its result is in the cache once it releases it.
        with policy.report_compiling(), entry.lock(_LOCK_TIMEOUT_SECONDS):
            return super()._compile_for_args(*arguments)
