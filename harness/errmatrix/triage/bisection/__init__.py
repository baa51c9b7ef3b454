"""`bisect`: the release in which a behaviour changed."""
