"""Parameter learning and structure learning from data."""
