"""`explain`: from an error in a log to the cases that give it."""
