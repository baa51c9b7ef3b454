"""Turning cases into minimal repros: survey, shrink, confirm."""
