"""A real PostgreSQL server from conda-forge, on loopback."""

import itertools
import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg

from hubslice_cli.local.ports import free_port
from hubslice_cli.local.programs import ensure_programs
from tests.support.hubs import eventually


@contextmanager
def postgres_server():
    """Yields a function that makes an empty database and returns its URL."""
    # PostgreSQL refuses to run as root, and no other user may enter root's own cache.
    user, cache = ("nobody", Path("/var/cache/hubslice")) if os.geteuid() == 0 else (None, None)
    programs = ensure_programs(("postgresql 17.*",), cache)
    port, password = free_port(), secrets.token_hex()
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        (directory / "password").write_text(password)
        if user:
            shutil.chown(directory, user)
        options = {"cwd": directory, "user": user, "stdout": subprocess.DEVNULL}
        initdb = "-D data -U hub -A scram-sha-256 --pwfile=password --no-sync -E UTF8"
        subprocess.run([programs / "initdb", *initdb.split()], check=True, **options)
        command = [programs / "postgres", *f"-D data -F -h 127.0.0.1 -p {port} -k".split(), ""]
        address, numbers = f"hub:{password}@127.0.0.1:{port}", itertools.count()

        def connect():
            with suppress(psycopg.OperationalError):
                return psycopg.connect(f"postgresql://{address}/postgres", autocommit=True)

        def new_database():
            database = f"test{next(numbers)}"
            with eventually(connect) as connection:
                connection.execute(f"CREATE DATABASE {database}")
            return f"postgresql+psycopg://{address}/{database}"

        with subprocess.Popen(command, **options) as server:
            try:
                yield new_database
            finally:
                server.send_signal(signal.SIGQUIT)
