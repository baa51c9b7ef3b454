"""Classifying the change between two rows, and finding the package that caused it."""
