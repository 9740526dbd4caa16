"""Timings, published peaks and recordings, as data. `live` does the measuring."""
