"""The `advisor` command. It owns its process, and so may tune it as the API must not."""

import atexit
import gc
import io
import os
import sys
from contextlib import nullcontext

from usage_advisor.installation import prefer_own_packages


def main(arguments: list[str] | None = None) -> None:
    """Run one command. Given `arguments`, as by a test, it leaves the process's signals and paths alone."""
    owns_process = arguments is None
    if owns_process:
        prefer_own_packages()  # before anything imports them
        os.environ["PYTHONSAFEPATH"] = "1"  # nor shall the workers import from the working folder
        atexit.register(gc.freeze)  # or Python would search every object for cycles as it ends
    gc.set_threshold(1_000_000)  # a run makes millions of objects, and next to no cycles
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the terminal's encoding lacks

    from usage_advisor.cli.app import app
    from usage_advisor.cli.exit_handling import explaining_errors, keep_stderr_from_workers, stopping_cleanly

    if owns_process:
        keep_stderr_from_workers()
    with explaining_errors(), stopping_cleanly() if owns_process else nullcontext():
        app(arguments, prog_name="advisor")
