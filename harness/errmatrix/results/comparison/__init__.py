"""Naming what changed between two rows, and whose change it is."""
