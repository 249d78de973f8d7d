"""Wall time of a whole process, and the peak memory of it and all its children."""

import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil


@dataclass(frozen=True)
class Measured:
    seconds: float
    gigabytes: float
    output: str


def measure(*command, cwd=None):
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as messages:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen([str(part) for part in command], stdout=output, stderr=messages, cwd=cwd)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(
                    peak, sum(p.memory_info().rss for p in (process, *process.children(recursive=True)))
                )
                process.wait(0.1)
        seconds = time.perf_counter() - start
        if process.returncode:
            messages.seek(0)
            raise SystemExit(f"{command} ended with status {process.returncode}:\n{messages.read()}")
        output.seek(0)
        return Measured(seconds, peak / 1e9, output.read())
