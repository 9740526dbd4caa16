"""The one process that serves everybody."""
