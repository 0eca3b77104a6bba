"""Standard model families, such as mixtures and hidden Markov models."""
