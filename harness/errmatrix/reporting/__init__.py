"""Reporting on results: the verdict of `check`, the findings, the worklist and the page."""
