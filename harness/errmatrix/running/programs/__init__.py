"""Running a user's own program, with code of ours inside it. `diagnose` and `harvest` both do."""
