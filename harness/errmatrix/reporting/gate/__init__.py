"""`check`: holding a build to a baseline."""
