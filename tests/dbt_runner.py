"""Real dbt, run offline in a subprocess."""

import os
import subprocess
import sys
from pathlib import Path

# One process for all commands, since importing dbt takes longer than most of them.
_IN_TURN = """
import sys
from dbt.cli.main import dbtRunner

for command in sys.argv[1:]:
    result = dbtRunner().invoke([*command.split(), "--profiles-dir", "."])
    if not result.success:
        sys.exit(f"dbt {command} failed. {result.exception or ''}")
"""


def run_dbt(project: Path, *commands: str) -> str:
    """Run commands such as "seed" and "build --select orders" in turn, and return what dbt printed.

    The project's folder must hold its profiles.yml. The first command to fail raises AssertionError.
    """
    env = {name: value for name, value in os.environ.items() if not name.startswith("DBT_")}
    env |= {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false", "DBT_USE_COLORS": "false"}
    done = subprocess.run(
        [sys.executable, "-c", _IN_TURN, *commands], cwd=project, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, f"{done.stdout}{done.stderr}"
    return done.stdout
