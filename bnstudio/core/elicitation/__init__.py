"""Eliciting parameters from experts: parameter tables, interpolation and opinion pooling."""
