"""A real PostgreSQL server on a loopback port, which logs in all three formats."""

import os
import re
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path

import psycopg
import pytest

RDS_PREFIX = "%t:%r:%u@%d:[%p]:"
SUFFIXES = ("json", "csv", "log")
# PostgreSQL refuses to run as root.
_OWNER = {"user": "postgres", "group": "postgres", "extra_groups": []} if os.geteuid() == 0 else {}


class Server:
    def __init__(self, programs, folder, port):
        self.programs, self.folder, self.port = programs, folder, port
        self.log_folder = folder / "log"

    def address(self, user="postgres", database="analytics"):
        return f"postgresql://{user}@127.0.0.1:{self.port}/{database}"

    def connect(self, user="postgres", database="analytics", **more):
        more = {"autocommit": True, "gssencmode": "disable", **more}
        return psycopg.connect(self.address(user, database), **more)

    def run(self, *statements, user="postgres", database="analytics"):
        """In one session. Returns the last one's rows."""
        with self.connect(user, database) as db:
            cursors = [db.execute(statement) for statement in statements]
            return cursors[-1].fetchall() if cursors[-1].description else None

    def psql(self, script, user, database="analytics"):
        command = [self.programs / "psql", "-X", "-q", "-v", "ON_ERROR_STOP=1", self.address(user, database)]
        done = subprocess.run(command, input=script, text=True, capture_output=True)
        assert done.returncode == 0, done.stderr

    def target(self, user, database="analytics"):
        """For a dbt profile."""
        place = {"host": "127.0.0.1", "port": self.port, "dbname": database, "schema": "marts"}
        return {"type": "postgres", **place, "user": user, "password": "right-horse", "threads": 2}

    @contextmanager
    def recording(self, folder):
        """Copy into the folder what the server logs meanwhile, as server.json, server.csv and server.log."""
        starts = self._settle()
        yield folder
        ends = self._settle()
        folder.mkdir(parents=True, exist_ok=True)
        for suffix in SUFFIXES:
            written = (self.log_folder / f"server.{suffix}").read_bytes()
            (folder / f"server.{suffix}").write_bytes(written[starts[suffix] : ends[suffix]])

    def _settle(self):
        """Wait for the logging process to catch up, and return where each file stands."""
        mark = uuid.uuid4().hex
        quiet = "-c log_min_duration_statement=-1 -c log_statement=none -c log_min_error_statement=panic"
        with self.connect(database="postgres", options=f"{quiet} -c log_error_verbosity=terse") as db:
            db.execute(f"do $$ begin raise log '{mark}'; end $$")
        for _ in range(500):
            files = {suffix: (self.log_folder / f"server.{suffix}").read_bytes() for suffix in SUFFIXES}
            if all(mark.encode() in text and text.endswith(b"\n") for text in files.values()):
                return {suffix: len(text) for suffix, text in files.items()}
            time.sleep(0.01)
        raise TimeoutError("The server wrote no log.")


def earlier(log, days):
    """A log's text, as if it had been written so many days ago."""

    def shifted(match):
        return str(date.fromisoformat(match[0]) - timedelta(days))

    return re.sub(r"\d{4}-\d\d-\d\d(?= \d\d:\d\d:[\d.]+ UTC)", shifted, log)


@contextmanager
def running_server():
    """With an empty database `analytics`. Without PostgreSQL a test skips, except in CI."""
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not installed:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("Debian's postgresql package, version 15 or later, is not installed.")
    programs = installed[-1].parent
    with tempfile.TemporaryDirectory(prefix="advisor-postgres-") as name, socket.socket() as spare:
        folder = Path(name)
        if _OWNER:
            shutil.chown(folder, "postgres")

        def call(program, *arguments):
            done = subprocess.run(
                [programs / program, "-D", folder, *arguments], cwd=folder, capture_output=True, **_OWNER
            )
            assert done.returncode == 0, done.stderr

        call("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        spare.bind(("127.0.0.1", 0))
        server = Server(programs, folder, spare.getsockname()[1])
        settings = {
            "listen_addresses": "127.0.0.1",
            "port": server.port,
            "unix_socket_directories": "",
            "fsync": "off",
            "jit": "off",
            "logging_collector": "on",
            "log_destination": "jsonlog,csvlog,stderr",
            "log_filename": "server.log",
            "log_rotation_age": 0,
            "log_rotation_size": 0,
            "log_line_prefix": RDS_PREFIX,
            "log_min_duration_statement": 0,
            "log_timezone": "UTC",
        }
        with (folder / "postgresql.conf").open("a") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in settings.items())
        spare.close()
        call("pg_ctl", "--wait", "--log=start.log", "start")
        try:
            server.run("create database analytics", database="postgres")
            yield server
        finally:
            call("pg_ctl", "--wait", "--mode=immediate", "stop")
