"""Analyses of a network: independence, sensitivity, uncertainty, diagnosis, checks and diffs."""
