"""Prediction from data, performance metrics, cross-validation and model comparison."""
