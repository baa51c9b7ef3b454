"""`worklist`: the checks of a library, the most worth mending first."""
