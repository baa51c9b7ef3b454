"""`diagnose`: watching a user's program, and turning what went wrong in it into a minimal reproduction."""
