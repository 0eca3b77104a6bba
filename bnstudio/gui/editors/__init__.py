"""Editors for a node's definition and findings."""
