"""Replaying the corpus in each environment, and keeping what happened."""
