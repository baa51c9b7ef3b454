"""The code that runs inside the user's program: standard library only, Python 3.8 and later.

It imports no library. It waits until the program does, and then finds it in `sys.modules`. What it sees goes into the
files of one folder, which `journal.py` describes. A fault of its own must never reach the program.
"""
