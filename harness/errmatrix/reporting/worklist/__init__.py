"""`errmatrix worklist`: a library's input checks, ranked by how much a better message would help."""
