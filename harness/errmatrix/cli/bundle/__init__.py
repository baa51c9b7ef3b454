"""Measuring on a GPU node that has no network: the bundle, and the one command that it runs."""
