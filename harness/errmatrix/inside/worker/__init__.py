"""The code that runs inside a measured environment: standard library only, Python 3.8 and later.

The controller starts `launch.py` and exchanges JSON lines with it. It never imports this package.
"""
