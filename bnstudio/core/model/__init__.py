"""The network model: nodes, their definitions, evidence and edits."""
