"""The index type of Qt's item models."""

from PySide6.QtCore import QModelIndex, QPersistentModelIndex

type AnyModelIndex = QModelIndex | QPersistentModelIndex
"""The type that PySide's stubs require of an index parameter in an overridden method."""
