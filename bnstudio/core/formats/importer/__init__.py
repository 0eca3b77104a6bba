"""Conversion of a network parsed from another tool's file to a `Project`."""
