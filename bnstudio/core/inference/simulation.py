"""Generating synthetic data from a network by forward sampling."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnstudio.core.data.csv_writer import open_column_writer
from bnstudio.core.data.table import EMPTY_CODE, NUMBER_CODE, Column
from bnstudio.core.errors import BnError, ModelError
from bnstudio.core.inference.approximate.forward_sampling import ProposalDistribution
from bnstudio.core.inference.engine import Engine
from bnstudio.core.inference.evidence_arrays import EvidenceArrays
from bnstudio.core.inference.hybrid.forward_sampling import HybridForwardSampler
from bnstudio.core.model.edits.cpt_rows import build_definition_warnings
from bnstudio.core.model.lowering import lower_network, tabulate_definitions
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.utils import limits
from bnstudio.core.utils.array_types import BoolArray
from bnstudio.core.utils.path_types import PathLike
from bnstudio.core.utils.tasks import Progress, Task, run_task

_CELLS_PER_CHUNK = 250_000

type _Sampler = Callable[[int], NDArray[Any]]
"""Draws a number of cases, as state indices or values in an array of shape (node, case)."""


def sample(
    network: Network, count: int, *, seed: int = 0, missing: float = 0.0
) -> dict[str, list[Any]]:
    """Draw cases from a network, with decisions following their optimal policies.

    Parameters
    ----------
    network
        For a dynamic Bayesian network, the cases are the slices of one sequence.
    count
        The number of cases.
    seed
        The seed of the random number generator.
    missing
        The probability that a value is missing, independently of all others.

    Returns
    -------
    dict
        For each node except utilities, a list of state names or numbers, with None if missing.

    Raises
    ------
    LimitError
        If the result would be too large to hold in memory. Use `save_sample` instead.
    """
    limits.check_sampled_cells(count * len(network))
    values_by_node: dict[str, list[Any]] = {node.name: [] for node in _get_sampled_nodes(network)}
    for chunk in _iter_chunks(network, count, seed, missing):
        for column in chunk:
            # The negative codes, for missing and numeric values, index the two trailing Nones.
            values = np.array([*column.labels, None, None], object)[column.codes]
            if column.numbers is not None:
                values = np.where(column.codes == NUMBER_CODE, column.numbers, values)
            values_by_node[column.name] += values.tolist()
    return values_by_node


def save_sample(
    network: Network, count: int, path: PathLike, *, seed: int = 0, missing: float = 0.0
) -> None:
    """Write the cases that `sample` would return to a file, in bounded memory.

    Parameters
    ----------
    network, count, seed, missing
        As for `sample`.
    path
        A .csv, .tsv or .txt file, which is compressed if its name ends in .gz.
    """
    run_task(save_sample_task(network, count, path, seed=seed, missing=missing))


def save_sample_task(
    network: Network, count: int, path: PathLike, *, seed: int = 0, missing: float = 0.0
) -> Task[None]:
    """Run `save_sample` as a task. If it is cancelled, no file is written."""
    no_codes = np.empty(0, np.int64)
    empty_columns = [
        Column(node.name, node.states, no_codes) for node in _get_sampled_nodes(network)
    ]
    written_count = 0
    with open_column_writer(path, empty_columns) as write_chunk:
        for chunk in _iter_chunks(network, count, seed, missing):
            write_chunk(chunk)
            written_count += len(chunk[0].codes)
            yield Progress(written_count / count)


def _get_sampled_nodes(network: Network) -> list[Node]:
    return [node for node in network.nodes if node.kind != "utility"]


def _iter_chunks(network: Network, count: int, seed: int, missing: float) -> Iterator[list[Column]]:
    """Yield consecutive cases, as a column for each sampled node."""
    nodes = _get_sampled_nodes(network)
    if not nodes or count < 1 or seed < 0 or not 0 <= missing <= 1:
        raise BnError(
            "Sampling needs a network with nodes, at least one case, a seed of 0 or more, "
            "and a fraction of missing values from 0 to 1."
        )
    limits.check_data_cells(count * len(network))
    if warnings := build_definition_warnings(network):
        raise ModelError(warnings[0])

    sample_rng, missing_rng = np.random.default_rng(seed).spawn(2)
    draw_cases = _create_sampler(network, sample_rng)
    chunk_size = max(_CELLS_PER_CHUNK // len(network), 1)
    for start in range(0, count, chunk_size):
        # Lowering appends its auxiliary nodes after those of the network.
        values = draw_cases(min(chunk_size, count - start))[: len(nodes)]
        if missing:
            is_missing = missing_rng.random(values.shape) < missing
        else:
            is_missing = np.zeros((len(nodes), 1), np.bool_)
        yield list(map(_build_column, nodes, values, is_missing, strict=True))


def _build_column(node: Node, values: NDArray[Any], is_missing: BoolArray) -> Column:
    if node.states:
        codes = np.where(is_missing, EMPTY_CODE, values.astype(np.int64))
        return Column(node.name, node.states, codes)
    codes = np.where(is_missing, EMPTY_CODE, np.full(len(values), NUMBER_CODE))
    return Column(node.name, node.states, codes, values)


def _create_sampler(network: Network, rng: np.random.Generator) -> _Sampler:
    if network.is_temporal:
        lowered_network = tabulate_definitions(network)
    else:
        discrete_part = Network(node for node in network.nodes if not node.is_continuous)
        compiled = Engine(discrete_part).with_optimal_policies({}).compiled
        if not network.has_continuous_nodes:
            no_evidence = EvidenceArrays.create_empty(compiled.flat_network.graph)
            proposal = ProposalDistribution(compiled.flat_network, no_evidence)
            return lambda count: proposal.draw_samples(count, int(rng.integers(2**63)))[0]
        lowered_network = lower_network(network, keep_continuous=True)
        lowered_network = lowered_network.with_nodes(*compiled.lowered_network.nodes)
    sampler = HybridForwardSampler(lowered_network, rng)
    return lambda count: sampler.draw_samples(count)[0].T
