"""What each release did: recording it, storing it, grading it and comparing it."""
