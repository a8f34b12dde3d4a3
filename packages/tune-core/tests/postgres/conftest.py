"""A throw-away PostgreSQL server on loopback, and PgBouncer in front of it."""

import glob
import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

import psycopg
import pytest

PASSWORD = "s3cret-word"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Server:
    def __init__(self, home):
        self.data = home / "data"
        # Debian keeps the server's programs off the PATH.
        self.path = os.pathsep.join([os.environ["PATH"], *glob.glob("/usr/lib/postgresql/*/bin")])
        self.user = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
        if self.user:
            shutil.chown(home, self.user)
        self.port = free_port()
        (home / "password").write_text(PASSWORD)
        self.run(
            "initdb", "--no-sync", "--auth=md5", "--username=tune", f"--pwfile={home}/password"
        )

    def run(self, program, *arguments):
        command = [shutil.which(program, path=self.path) or program, "-D", self.data, *arguments]
        subprocess.run(command, user=self.user, cwd="/", check=True, stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        options += (
            " -c fsync=off -c max_connections=200"  # only the server crashes here, not the machine
        )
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


@pytest.fixture(scope="session")
def pooler_port(server):
    """Three connections to each database, handed on after every transaction."""
    home, port = server.data.parent, free_port()
    (home / "users").write_text(f'"tune" "{PASSWORD}"\n')
    (home / "pgbouncer.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={server.port}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        f"auth_type = md5\nauth_file = {home}/users\npool_mode = transaction\n"
        "default_pool_size = 3\nserver_round_robin = 1\nserver_idle_timeout = 1\n"
        "server_login_retry = 0.2\n"
    )
    program = shutil.which("pgbouncer", path=f"{server.path}{os.pathsep}/usr/sbin") or "pgbouncer"
    command = [program, "--quiet", home / "pgbouncer.ini"]
    with subprocess.Popen(command, user=server.user, cwd="/") as pooler:
        try:
            while True:
                assert pooler.poll() is None
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.02)
            yield port
        finally:
            pooler.kill()


@pytest.fixture
def pooled(server, pooler_port, database):
    return database.replace(f":{server.port}/", f":{pooler_port}/")


@pytest.fixture
def storage(database):
    return database


@pytest.fixture
def database(server):
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(server.url("postgres"), autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return server.url(name)
