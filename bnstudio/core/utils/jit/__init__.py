"""Tiered execution of numerical kernels: interpreted at first, then compiled by numba.

A kernel has one implementation. `kernel` defines it, `policy` chooses the tier for a call,
`interpreter` and `compiler` run it, `cache` stores the machine code, and `background` starts the
process that fills the cache. Only `compiler` and `llvm_intrinsics` import numba, and they are
imported on first use.
"""
