"""Inference in dynamic Bayesian networks and linear chains.

- `query` is the entry point. It encodes the `timeline_evidence` and returns a `posterior`, by
  `state_space_query` or, where that does not apply, by `unrolled_query`.
- `state_space` converts a network to a first-order model, which `smoother` filters and smooths.
- `forward_backward` wraps `chain_kernels`, for discrete states. `kalman_kernels` is for continuous
  ones.
"""
