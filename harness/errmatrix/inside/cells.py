"""Runs the cells of a notebook, which `diagnose` has put in a JSON file, in one module as a kernel does."""

import json
import linecache
import sys

if __name__ == "__main__":
    with open(sys.argv.pop(1), encoding="utf-8") as file:
        _notebook = json.load(file)
    sys.argv[0], sys.path[0] = _notebook["path"], _notebook["folder"]
    __import__("os").chdir(_notebook["folder"])
    for _name, _source in _notebook["cells"]:
        linecache.cache[_name] = len(_source), None, _source.splitlines(True), _name
        exec(compile(_source, _name, "exec"))
