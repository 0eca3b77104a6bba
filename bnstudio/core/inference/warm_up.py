"""Loading or compiling the inference kernels before they are needed."""

from functools import cache

import numpy as np

from bnstudio.core.inference.engine import Engine
from bnstudio.core.model.edits import structure
from bnstudio.core.model.network import Network
from bnstudio.core.utils.jit import policy
lazy from bnstudio.core.utils.jit.compiler import build_missing_kernels


def build_probe_network() -> Network:
    """Build the chain A → B → C. Its CPTs have zeros, so that it reaches the kernels for them."""
    network = structure.add_node(Network(), "A", table=[0.01, 0.99])
    network = structure.add_node(network, "B", parents=["A"], table=np.eye(2))
    return structure.add_node(network, "C", parents=["B"], table=np.eye(2))


@cache
def warm_up_method(method: str) -> None:
    """Load, or else compile, the kernels that a query by `method` calls."""
    with policy.require_compiled():
        Engine(build_probe_network(), method, samples=10, burn_in=0).query({"C": "yes"})


def warm_up_repeated_queries() -> None:
    """Load, or else compile, the kernels that compress a junction tree after several queries."""
    with policy.require_compiled():
        Engine(build_probe_network()).query_many([{}] * 100)


def preload_kernels() -> None:
    """Fill the cache if it is incomplete, then load exact inference. This can take minutes."""
    if policy.get_mode() == "auto":
        build_missing_kernels()
    warm_up_method("exact")
    warm_up_repeated_queries()
