"""`show`: what is known of one case or one operation."""
