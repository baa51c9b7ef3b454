"""The code that `harvest` runs inside a program, to write down its valid calls of a library.

It needs the standard library alone, and Python 3.8. It replaces nothing in the library, so functions keep their
identity. A fault of its own must never reach the program.
"""
