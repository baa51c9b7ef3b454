"""Running scripts in the environment under test, and reading what they did."""
