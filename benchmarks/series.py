"""EM for hidden Markov models against hmmlearn, and Kalman smoothing against statsmodels.

Usage: python -m benchmarks.series
"""

import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from hmmlearn.hmm import CategoricalHMM
from statsmodels.tsa.statespace.kalman_smoother import (
    SMOOTHER_STATE,
    SMOOTHER_STATE_COV,
    KalmanSmoother,
)

import bnstudio as bn
from benchmarks.common import measure_median_seconds, print_header, print_row

EM_ITERATIONS = 10
COMPARED_ITERATION = 5
HMM_SIZES = ((8, 12, 200_000), (2, 4, 1_000_000), (40, 30, 20_000))
"""The numbers of hidden states, symbols and slices."""
KALMAN_SIZES = ((1, 1, 100_000), (4, 2, 100_000), (12, 6, 20_000), (2, 1, 1000))
"""The numbers of hidden variables, observed variables and slices."""
OBSERVED_NODE_BY_EXAMPLE = {"umbrella": "Umbrella", "tracker": "Reading", "leaking-tank": "Gauge"}


class Comparison(NamedTuple):
    """The times of both libraries, and the difference between their results."""

    seconds: float
    peer_seconds: float
    difference: float


def time_after_warm_up(function: Callable[[], object], repeats: int = 5) -> float:
    """Return the median seconds of `repeats` calls, after one call that is not timed."""
    function()
    return measure_median_seconds(function, repeats=repeats)


def compare_em(state_count: int, symbol_count: int, slice_count: int) -> Comparison:
    """Time one EM iteration through each library's public fit, from the same initial parameters.

    The difference is the relative one between the log-likelihoods at `COMPARED_ITERATION`.
    """
    rng = np.random.default_rng(0)
    initial_distribution = rng.dirichlet(np.ones(state_count))
    transition_matrix = rng.dirichlet(np.ones(state_count), state_count)
    emission_matrix = rng.dirichlet(np.ones(symbol_count), state_count)
    observations = rng.integers(symbol_count, size=slice_count)

    states = [f"h{index}" for index in range(state_count)]
    symbols = [str(index) for index in range(symbol_count)]
    network = bn.add_node(bn.Network(), "H", states, table=initial_distribution)
    network = bn.add_arc(network, "H", "H", lag=1)
    network = bn.set_table(network, "H(t)", transition_matrix)
    network = bn.add_node(network, "V", symbols, ["H"], emission_matrix)
    fit = partial(
        bn.fit,
        network,
        {"V": observations},
        max_iterations=EM_ITERATIONS,
        tolerance=0,
        restarts=1,
        smoothing=0,
    )

    def fit_peer() -> Any:
        model = CategoricalHMM(
            state_count,
            n_features=symbol_count,
            n_iter=EM_ITERATIONS,
            tol=-np.inf,
            init_params="",
            implementation="scaling",
        )
        model.startprob_ = initial_distribution
        model.transmat_ = transition_matrix
        model.emissionprob_ = emission_matrix
        return model.fit(observations[:, None])

    log_likelihood = fit().objective_traces[0][COMPARED_ITERATION]
    peer_log_likelihood = fit_peer().monitor_.history[COMPARED_ITERATION]
    return Comparison(
        seconds=time_after_warm_up(fit) / EM_ITERATIONS,
        peer_seconds=time_after_warm_up(fit_peer) / EM_ITERATIONS,
        difference=abs(log_likelihood / peer_log_likelihood - 1),
    )


def build_state_space_network(
    transition_matrix: np.ndarray, observation_matrix: np.ndarray
) -> bn.Network:
    """Build a linear Gaussian state-space model with hidden xi, observed yi and unit noise."""
    hidden_names = [f"x{index}" for index in range(len(transition_matrix))]
    lagged_names = [f"{name}(t-1)" for name in hidden_names]
    network = bn.Network()
    for name in hidden_names:
        network = bn.add_continuous(network, name)

    for name, row in zip(hidden_names, transition_matrix, strict=True):
        weights = dict(zip(lagged_names, row, strict=True))
        network = bn.set_gaussian(network, f"{name}(t)", weights=weights)

    for index, row in enumerate(observation_matrix):
        weights = dict(zip(hidden_names, row, strict=True))
        network = bn.add_continuous(network, f"y{index}")
        network = bn.set_gaussian(network, f"y{index}", weights=weights)
    return network


def compare_smoothing(hidden_count: int, observed_count: int, slice_count: int) -> Comparison:
    """Time Kalman smoothing. The difference is the largest between the smoothed means of x0."""
    rng = np.random.default_rng(0)
    transition_matrix = rng.normal(0, 0.5 / hidden_count**0.5, (hidden_count, hidden_count))
    observation_matrix = rng.normal(size=(observed_count, hidden_count))
    observations = rng.normal(size=(slice_count, observed_count))

    network = build_state_space_network(transition_matrix, observation_matrix)
    data = {f"y{index}": column for index, column in enumerate(observations.T)}
    smooth = partial(bn.timeline, network, data=data)

    def smooth_peer() -> Any:
        model = KalmanSmoother(
            observed_count,
            hidden_count,
            design=observation_matrix,
            obs_cov=np.eye(observed_count),
            transition=transition_matrix,
            selection=np.eye(hidden_count),
            state_cov=np.eye(hidden_count),
            smoother_output=SMOOTHER_STATE | SMOOTHER_STATE_COV,
        )
        model.bind(observations)
        model.initialize_known(np.zeros(hidden_count), np.eye(hidden_count))
        return model.smooth()

    means = smooth().smoothed["x0"][:, 0]
    peer_means = smooth_peer().smoothed_state[0]
    return Comparison(
        seconds=time_after_warm_up(smooth),
        peer_seconds=time_after_warm_up(smooth_peer),
        difference=np.abs(means - peer_means).max(),
    )


def print_comparison(title: str, comparison: Comparison) -> None:
    """Print a row of the table of comparisons."""
    seconds, peer_seconds, difference = comparison
    print_row(
        title,
        f"{seconds * 1000:.3g} ms",
        f"{peer_seconds * 1000:.3g} ms",
        f"{peer_seconds / seconds:.1f}×",
        f"{difference:.0e}",
    )


def benchmark_against_peers() -> None:
    """Print the times of EM and of smoothing on random models."""
    print_header("Job", "bnstudio", "Peer", "Ratio", "Gap")
    for state_count, symbol_count, slice_count in HMM_SIZES:
        title = f"EM step, {state_count} states, {symbol_count} symbols, {slice_count:,} slices"
        print_comparison(title, compare_em(state_count, symbol_count, slice_count))
    for hidden_count, observed_count, slice_count in KALMAN_SIZES:
        title = f"Smoothing, {hidden_count} hidden, {observed_count} seen, {slice_count:,} slices"
        print_comparison(title, compare_smoothing(hidden_count, observed_count, slice_count))


def measure_peak_allocation_mb(function: Callable[[], object]) -> float:
    """Return the peak memory that tracemalloc records during a call of `function`."""
    tracemalloc.start()
    function()
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak_bytes / 2**20


def benchmark_long_series() -> None:
    """Print the time and peak memory of smoothing long series with the example networks."""
    print_header("Example", "Slices", "Time", "Peak memory")
    for example, observed_node in OBSERVED_NODE_BY_EXAMPLE.items():
        network = bn.load(bn.example(example)).network
        for slice_count in (10**5, 10**6):
            if example == "umbrella":
                data = bn.sample(network, slice_count)
            else:
                data = {observed_node: 100 + np.random.default_rng(0).normal(size=slice_count)}

            smooth = partial(bn.timeline, network, data=data)
            seconds = time_after_warm_up(smooth, repeats=1)
            peak_mb = measure_peak_allocation_mb(smooth)
            print_row(example, f"{slice_count:,}", f"{seconds:.2f} s", f"{peak_mb:.0f} MB")


def main() -> None:
    """Print both tables."""
    benchmark_against_peers()
    benchmark_long_series()


if __name__ == "__main__":
    main()
