"""Running a user's program with errmatrix's hooks loaded into it, for `diagnose` and `harvest`."""
