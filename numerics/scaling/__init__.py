"""Sharing a scale: blocks, MX, NVFP4, the schemes built on them, and loss scaling."""
