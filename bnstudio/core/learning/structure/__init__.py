"""Structure learning: scores, score-based search and the PC algorithm."""
