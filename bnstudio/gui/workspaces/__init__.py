"""The Data and Tagging workspaces."""
