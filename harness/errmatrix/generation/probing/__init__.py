"""`probe`: what a library says when each argument of one valid call is broken."""
