"""A throw-away PostgreSQL server on loopback."""

import glob
import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg
import pytest

PASSWORD = "s3cret-word"


class Server:
    def __init__(self, home):
        self.data = home / "data"
        # Debian keeps the server's programs off the PATH.
        self.path = os.pathsep.join([os.environ["PATH"], *glob.glob("/usr/lib/postgresql/*/bin")])
        self.user = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
        if self.user:
            shutil.chown(home, self.user)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        (home / "password").write_text(PASSWORD)
        self.run(
            "initdb", "--no-sync", "--auth=md5", "--username=tune", f"--pwfile={home}/password"
        )

    def run(self, program, *arguments):
        command = [shutil.which(program, path=self.path) or program, "-D", self.data, *arguments]
        subprocess.run(command, user=self.user, cwd="/", check=True, stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        options += " -c fsync=off"  # only the server crashes here, not the machine
        self.run("pg_ctl", "start", "--wait", "--log", self.data / "log", "--options", options)

    def crash(self):
        self.run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def url(self, database, password=PASSWORD):
        return f"postgresql://tune:{password}@127.0.0.1:{self.port}/{database}"


@pytest.fixture(scope="session")
def server():
    with tempfile.TemporaryDirectory() as home:
        server = Server(Path(home))
        server.start()
        try:
            yield server
        finally:
            server.crash()


@pytest.fixture
def storage(server):
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(server.url("postgres"), autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return server.url(name)
