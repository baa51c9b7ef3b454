"""The code that runs inside a measured environment: standard library only, Python 3.8 and later.

The controller starts `launch.py` and exchanges JSON lines with it. It never imports this package.

An import costs seconds, a fork milliseconds, and a script in a running process far less. So the server imports once,
with one OpenMP thread, since a parallel operation there would hang its children. A child's writable memory is limited,
and not its address space, of which a GPU driver reserves far more than it uses. Replies travel on a pipe of their own,
since scripts write to descriptors 1 and 2. The server ends its children when the controller's pipe closes.
"""
