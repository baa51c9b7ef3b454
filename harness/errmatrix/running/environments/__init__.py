"""Choosing, building and caching the interpreters that errmatrix measures."""
