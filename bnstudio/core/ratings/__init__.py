"""Collaborative filtering, and the Rasch and Bradley-Terry models."""
