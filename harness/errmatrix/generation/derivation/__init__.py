"""Deriving mistakes from one valid call, by breaking one argument at a time."""
