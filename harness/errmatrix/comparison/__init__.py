"""Naming what changed between two recordings, and deciding whether it fails a build."""
