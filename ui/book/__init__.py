"""The course as a static site, and the figures of printed notes: pages that run with no server."""
