"""Verdicts on a user's own tensors and products."""
