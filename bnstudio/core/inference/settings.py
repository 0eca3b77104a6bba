"""The options of inference: the method, and the parameters of each method."""

from typing import Annotated

from msgspec import Meta, structs

from bnstudio.core.utils import limits
from bnstudio.core.utils.options import BaseOptions, NonNegativeFloat, replace_options

MAX_MEMORY_BYTES = 32 * 2**30  # Offsets into a message buffer are 32-bit integers.
DEFAULT_SLICE_COUNT = 10


class EngineOptions(BaseOptions, frozen=True, kw_only=True):
    """The inference options that a project saves. `method` is a key of `methods.METHODS`."""

    method: Annotated[str, Meta(description="The inference method.")] = "auto"
    samples: Annotated[
        Annotated[int, Meta(ge=1, le=10**12)] | None,
        Meta(
            title="Samples (Gibbs: for each chain)",
            description="Number of samples. For Gibbs sampling, each chain's sweeps after burn-in.",
            extra={"none_text": "default"},
        ),
    ] = None
    seed: Annotated[int, Meta(ge=0, description="Seed of the random number generator.")] = 0
    burn_in: Annotated[
        int,
        Meta(
            ge=0,
            le=10**12,
            title="Burn-in sweeps",
            description="Number of sweeps that each Gibbs chain discards at the start.",
        ),
    ] = 500
    thinning: Annotated[
        int, Meta(ge=1, le=10**12, description="Interval between the Gibbs sweeps that are kept.")
    ] = 1
    chains: Annotated[int, Meta(ge=1, le=64, description="Number of Gibbs chains.")] = 4
    damping: Annotated[
        float,
        Meta(
            ge=0,
            lt=1,
            title="Damping (loopy)",
            description="Weight of the previous message in loopy propagation.",
            extra={"step": 0.05},
        ),
    ] = 0.5
    max_iterations: Annotated[
        int,
        Meta(
            ge=1,
            le=10**9,
            title="Maximum iterations",
            description="Iteration limit of loopy propagation and mean field.",
        ),
    ] = 1000
    tolerance: Annotated[
        NonNegativeFloat,
        Meta(description="Largest change at which loopy propagation or mean field has converged."),
    ] = 1e-9

    def to_settings(self, **overrides: object) -> InferenceSettings:
        """Return these options as `InferenceSettings`, with `overrides` for any of its fields."""
        return InferenceSettings(**structs.asdict(self)).with_values(**overrides)


class InferenceSettings(EngineOptions, frozen=True, kw_only=True):
    """All the options of an engine. A project does not save the two that this class adds."""

    memory: Annotated[
        int,
        Meta(ge=1, le=MAX_MEMORY_BYTES, description="Memory limit of exact inference, in bytes."),
    ] = limits.MAX_INFERENCE_BYTES
    slices: Annotated[
        Annotated[int, Meta(ge=1, le=10**9)] | None,
        Meta(description="Number of time slices of a dynamic Bayesian network."),
    ] = None

    def with_values(self, **values: object) -> InferenceSettings:
        """Return a copy with validated field values. A float such as 1e6 is a valid integer."""
        changes = {}
        for name, value in values.items():
            if isinstance(value, float) and value.is_integer():
                value = int(value)
            if value != getattr(self, name):
                changes[name] = value
        return replace_options(self, **changes) if changes else self

    def with_method(self, method: str) -> InferenceSettings:
        """Return a copy that uses `method`."""
        return structs.replace(self, method=method)
