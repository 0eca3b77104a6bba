"""Sampling and variational inference, for networks that are too large for exact inference."""
