"""The gate behind `errmatrix check`, which compares a build with a baseline."""
