"""The Tagging workspace."""
