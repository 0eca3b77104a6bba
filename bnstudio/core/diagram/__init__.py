"""The drawing of a network: node positions, geometry and automatic layout."""
