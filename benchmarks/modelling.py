"""Query times of noisy-MAX nodes and influence diagrams, and the time to tabulate a formula.

Usage: python -m benchmarks.modelling
"""

from collections.abc import Callable

import bnstudio as bn
from benchmarks.common import measure_median_seconds, print_header, print_row

REPEATS = 31
NOISY_MAX_STATES = ("none", "mild", "severe")
NOISY_MAX_EVIDENCE = {"Y": "severe"}


def measure_median_ms(function: Callable[..., object], *arguments: object) -> float:
    """Return the median milliseconds of `REPEATS` calls of `function`."""
    return 1000 * measure_median_seconds(function, *arguments, repeats=REPEATS)


def build_noisy_max_network(parent_count: int) -> bn.Network:
    """Build a noisy-MAX node Y with `parent_count` independent parents."""
    network = bn.Network()
    for index in range(parent_count):
        network = bn.add_node(network, f"C{index}", NOISY_MAX_STATES, table=[0.9, 0.07, 0.03])
    effects = {name: {"mild": [0.7, 0.2, 0.1], "severe": [0.2, 0.3, 0.5]} for name in network}
    network = bn.add_node(network, "Y", NOISY_MAX_STATES)
    return bn.set_noisy_max(network, "Y", effects, leak=0.01)


def compile_and_query(network: bn.Network) -> object:
    """Query a noisy-MAX network with a new engine."""
    return bn.Engine(network).query(NOISY_MAX_EVIDENCE)


def benchmark_noisy_max() -> None:
    """Print how the query time of a noisy-MAX node grows with its parent count."""
    print_header("Parents", "First query, with compiling, ms", "Later query, ms")
    for parent_count in (4, 10, 20, 30, 40, 400):
        network = build_noisy_max_network(parent_count)
        first_query_ms = measure_median_ms(compile_and_query, network)
        later_query_ms = measure_median_ms(bn.Engine(network).query, NOISY_MAX_EVIDENCE)
        print_row(parent_count, first_query_ms, later_query_ms)


def benchmark_decisions() -> None:
    """Print the times to solve an influence diagram and to compute the value of information."""
    print_header("Example", "Query with policies and options, ms", "Value of information, ms")
    for name in ("oil-wildcatter", "pump"):
        engine = bn.Engine(bn.load(bn.example(name)).network)
        query_ms = measure_median_ms(engine.query)
        information_ms = measure_median_ms(bn.value_of_information, engine)
        print_row(name, query_ms, information_ms)


def benchmark_formulas() -> None:
    """Print the time to tabulate formulas of one and of three parents."""
    project = bn.Project()
    for name in "ABCY":
        project = project.with_network(bn.add_node(project.network, name))
        project = project.with_scale(name, bn.Scale.of_edges(range(11)))

    print_header("Formula, 10 intervals each", "ms")
    for formula in ("Normal(A, 1)", "Normal((A + B + C) / 3, 1)"):
        print_row(formula, measure_median_ms(bn.set_formula, project.network, "Y", formula))


def main() -> None:
    """Print the three tables."""
    benchmark_noisy_max()
    benchmark_decisions()
    benchmark_formulas()


if __name__ == "__main__":
    main()
