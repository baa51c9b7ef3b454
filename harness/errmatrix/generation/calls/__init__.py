"""A call as a typed tree, with its one reader, its one writer and its one shrinker."""
