"""`try`: running users' own scripts across environments."""
