"""The data that every stage passes on, and the helpers that all of them use."""
