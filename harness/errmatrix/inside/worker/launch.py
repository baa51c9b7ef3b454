"""Start the server, or one spawned child, without leaving this folder on the import path."""

import sys

# A script that ran beside `server.py` would find it under that name.
if sys.path and not getattr(sys.flags, "safe_path", False) and not sys.flags.isolated:
    del sys.path[0]

import json
import os
import runpy

if __name__ == "__main__":
    home = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    load = runpy.run_path(os.path.join(home, "startup.py"))["load"]
    load(home, "worker", sys.argv[1]).main(json.loads(sys.argv[2]))
