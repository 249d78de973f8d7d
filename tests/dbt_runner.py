"""Real dbt, run offline in a subprocess."""

import os
import subprocess
import sys
from pathlib import Path


def run_dbt(project: Path, *commands: str) -> str:
    """Run commands such as "seed" and "build --select orders" in turn, and return what dbt printed.

    The project's folder must hold its profiles.yml. The first command to fail raises AssertionError.
    """
    env = {name: value for name, value in os.environ.items() if not name.startswith("DBT_")}
    env |= {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false", "DBT_USE_COLORS": "false"}
    printed = ""
    for command in commands:
        done = subprocess.run(
            [sys.executable, "-m", "dbt.cli.main", *command.split(), "--profiles-dir", "."],
            cwd=project,
            env=env,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, f"dbt {command} failed:\n{done.stdout}{done.stderr}"
        printed += done.stdout
    return printed
