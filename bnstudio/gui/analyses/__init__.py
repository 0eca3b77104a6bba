"""The analysis panels, one module each. `panel_registry` links them to the analysis registry."""
