"""Ahead-of-time compilation of all kernels, by running a small example of each feature.

`bnstudio compile` runs the stages in parallel. Run as a module, this is the background process
that `core.utils.jit.background` starts.
"""

import itertools
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, as_completed
from functools import partial

import numpy as np

import bnstudio as bn
from bnstudio.core.errors import BnError
from bnstudio.core.inference.methods import METHODS
from bnstudio.core.inference.warm_up import (
    build_probe_network,
    warm_up_method,
    warm_up_repeated_queries,
)
from bnstudio.core.utils.jit import cache, compiler, policy
from bnstudio.core.utils.tasks import Progress, Task

_MAX_PROCESSES = 4


def _run_exact_analyses() -> None:
    warm_up_repeated_queries()
    network = build_probe_network()
    bn.Engine(network).explanations()
    bn.sensitivity(bn.Engine(network), "C").ranked()


def _run_hybrid_and_temporal_models() -> None:
    for example_name in ("waste-incinerator", "umbrella", "tracker", "leaking-tank"):
        network = bn.load(bn.example(example_name)).network
        bn.Engine(network).query()

        data = bn.sample(network, 20)
        bn.fit(network, data, max_iterations=1)
        if network.is_temporal:
            bn.timeline(network, data=data)


def _run_learning() -> None:
    network = bn.load(bn.example("asia")).network
    complete_data = bn.sample(network, 100)
    bn.learn(complete_data, method="hill-climbing")

    incomplete_data = bn.sample(network, 100, missing=0.1)
    bn.fit(network, incomplete_data, max_iterations=1)
    bn.fill(network, incomplete_data)


def _run_approximate_inference() -> None:
    for method in METHODS:
        warm_up_method(method)


def _run_tagging() -> None:
    sentences = [[("pump", "PART"), ("leaks", "FAULT")], [("seal", "PART"), ("worn", "FAULT")]]
    tagger = bn.train_tagger(sentences, max_iterations=2).tagger
    bn.score_tagger(tagger, sentences)
    tagger.best(["pump", "worn"], 2)


def _run_ratings() -> None:
    users, items = np.divmod(np.arange(100), 10)
    ratings = {
        "user": users.tolist(),
        "item": items.tolist(),
        "rating": (users * items % 5).tolist(),
    }
    for method in ("pearson", "items", "factorisation"):
        bn.recommend(ratings, method).predict(0, 0)


STAGES: list[Callable[[], object]] = [
    partial(warm_up_method, "exact"),
    _run_hybrid_and_temporal_models,
    _run_exact_analyses,
    _run_learning,
    _run_approximate_inference,
    _run_tagging,
    _run_ratings,
]
"""Functions that together call every kernel, in the order in which a new user needs them."""


def compile_kernels_task() -> Task[bool]:
    """Compile the kernels that the cache lacks, and return whether the cache is writable."""
    if policy.get_mode() == "interpreted":
        raise BnError(
            f"Compiling is turned off by {policy.MODE_VARIABLE} or NUMBA_DISABLE_JIT. Unset it."
        )
    is_cache_writable = cache.CacheEntry("probe").write(b"")
    if not is_cache_writable:
        return False

    yield Progress(0)
    process_count = min(os.process_cpu_count() or 1, _MAX_PROCESSES)
    with ProcessPoolExecutor(process_count, initializer=_initialise_worker) as executor:
        futures = [executor.submit(_run_stage, stage) for stage in STAGES]
        try:
            for completed_count, future in enumerate(as_completed(futures), start=1):
                future.result()
                yield Progress(completed_count / len(futures))
        except BaseException:  # Includes cancellation and Ctrl+C.
            executor.terminate_workers()
            raise
    return _finish_build()


def _initialise_worker() -> None:
    """Make this pool worker ignore Ctrl+C, which its parent handles, and exit with its parent."""

    def exit_with_parent() -> None:
        parent = multiprocessing.parent_process()
        if parent is not None:
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()


def _run_stage(stage: Callable[[], object]) -> None:
    """Run `stage` with every kernel compiled, however cheap its call."""
    os.environ[policy.MODE_VARIABLE] = "compiled"
    stage()


def _finish_build() -> bool:
    """Prune the cache, write the build marker, and return whether that was written."""
    cache.remove_unused_entries()
    return compiler.get_build_marker().write(b"")


def _build_in_background() -> None:
    """Compile until the parent process has exited.

    At least one kernel is compiled, so that a series of short commands fills the cache too.
    """
    compilation_counter = itertools.count()

    def exit_if_orphaned() -> None:
        is_first_kernel = next(compilation_counter) == 0
        if not is_first_kernel and _has_parent_exited():
            os._exit(0)

    policy.compile_listeners.append(exit_if_orphaned)
    with cache.CacheEntry("background-build").lock(timeout=0) as is_acquired:
        if not is_acquired:  # Another process is building, or the cache is not writable.
            return
        for stage in STAGES:
            _run_stage(stage)
        _finish_build()


def _has_parent_exited() -> bool:
    """Return whether stdin is at end of file. The parent holds it open and never writes to it."""
    descriptor = sys.stdin.fileno()
    os.set_blocking(descriptor, False)
    try:
        return os.read(descriptor, 1) == b""
    except BlockingIOError:
        return False


if __name__ == "__main__":
    _build_in_background()
