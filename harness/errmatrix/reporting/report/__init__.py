"""The matrix, and its renderings. Everything here is a pure function of results files."""
