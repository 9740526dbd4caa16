"""Formats, the one rounding routine, codes, exact numbers, error measures and sums."""
