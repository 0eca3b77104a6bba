"""Parameter learning by counting and expectation-maximisation (EM)."""
