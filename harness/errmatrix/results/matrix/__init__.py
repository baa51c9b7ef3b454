"""Repros by environments: axes, changes between neighbours, scores and histories."""
