"""One writer module per foreign format."""
