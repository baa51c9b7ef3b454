"""Cases: how they are declared and loaded, and the corpus of their repros."""
