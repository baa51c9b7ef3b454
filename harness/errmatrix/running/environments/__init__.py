"""Choosing, building and caching the interpreters that errmatrix measures.

Resolved today, torch 2.1 would get NumPy 2, which it was not built for, so the table of releases pins what each
resolved to in its own week. uv runs outside the user's project, whose pins it would obey. The path of `--python` is
never resolved, since its link leads out of the venv.
"""
