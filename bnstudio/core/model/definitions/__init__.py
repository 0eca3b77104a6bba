"""The types that define a node's distribution given its parents."""
