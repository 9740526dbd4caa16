"""One folder a page, with all that only that page shows."""
