"""Edits: functions that take a `Network` and return a modified copy."""
