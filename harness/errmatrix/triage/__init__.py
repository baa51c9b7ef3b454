"""The commands for one failure: `diagnose`, `explain`, `show`, `try` and `bisect`."""
