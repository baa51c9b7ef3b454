"""The command line. It parses and prints; each command imports its work only when it runs.

Nothing is imported before `main` can catch a Ctrl-C or a missing package.
"""

import os
import sys

INTERRUPTED = 130


def main() -> None:
    try:
        from errmatrix.cli.exiting import run_to_exit

        run_to_exit()
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except ModuleNotFoundError as error:
        advice = "Install errmatrix with pip; for a machine with no network, make a bundle with `errmatrix bundle`."
        os.write(
            2, f"error: errmatrix needs the package {error.name}, which {sys.executable} lacks. {advice}\n".encode()
        )
        sys.exit(3)


def __getattr__(name: str) -> object:
    if name != "app":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from errmatrix.cli.application import app

    return app
