"""Reusable widgets that do not depend on a window's state."""
