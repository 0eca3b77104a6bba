"""Network edits that use inference to preserve the distribution of the remaining nodes."""
