"""The code that runs inside a measured interpreter or a user's program: standard library only, Python 3.8 and later."""
