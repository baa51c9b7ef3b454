"""The gate as a test suite: `pytest --pyargs errmatrix.suite`. docs/ci.md lists its settings.

It registers no plugin, so other test runs never load it.
"""
