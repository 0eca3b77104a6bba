"""Formula definitions: parsing, name resolution, evaluation and rewriting."""
