"""Exploratory analysis of a table: linear projections and clustering."""
