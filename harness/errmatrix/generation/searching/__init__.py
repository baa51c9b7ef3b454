"""The joint search: Hypothesis draws whole calls from a seed, and shrinks those that show a defect."""
