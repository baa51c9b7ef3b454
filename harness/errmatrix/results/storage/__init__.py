"""Recorded evidence on disk: results files, and the published record of all releases."""
