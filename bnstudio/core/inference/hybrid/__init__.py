"""Inference in conditional linear Gaussian networks."""
