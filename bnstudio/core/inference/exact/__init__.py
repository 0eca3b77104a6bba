"""Exact inference on a junction tree.

Read the modules in this order:

- Structure: `triangulation` finds an elimination order, `bucket_tree` derives the tree from it,
  and `plan` lays the tree out in flat arrays. `junction_tree` holds the three for one graph.
- Kernels: `semiring` has the arithmetic, `bucket_rows` the inner loops, `message_passing` the
  passes over the tree, and `propagation_kernels` the functions that Python calls.
- Queries: `solver` computes marginals, `k_best` the most probable assignments, and `batch`
  expected counts and imputations. `zero_compression` speeds up repeated queries.
"""
