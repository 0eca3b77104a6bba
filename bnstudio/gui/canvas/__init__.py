"""The canvas: the Qt scene, items and views that display and edit the network's diagram."""
