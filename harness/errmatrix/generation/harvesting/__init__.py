"""`harvest`: seeds from the valid calls that a program makes of a library."""
