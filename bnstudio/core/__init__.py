"""Everything that bnstudio computes. Imports no Qt and prints nothing."""
