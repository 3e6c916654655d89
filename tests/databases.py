"""The fixture ``database``, which runs a test in each real engine.

Those are DuckDB, SQLite and PostgreSQL, or with ``--spark``, Spark. Each session is in a time zone
with daylight saving, so that a query fails if it depends on the zone.
"""

import contextlib
import importlib.util
import os
import secrets
import shutil
import signal
import socket
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pytest

LOOPBACK, ZONE = "127.0.0.1", "America/New_York"

_POSTGRES_TYPES = {
    "Boolean": "BOOLEAN",
    "Date": "DATE",
    "Datetime": "TIMESTAMP",
    "Duration": "INTERVAL",
    "Float32": "REAL",
    "Float64": "DOUBLE PRECISION",
    "Int64": "BIGINT",
    "String": "TEXT",
}


class Database(NamedTuple):
    dialect: str
    execute: Callable

    def run(self, query, table):
        """Return the columns of a query's result, given a polars frame as the table ``t``."""
        names, rows = self.execute(query, table)
        return dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))


def pytest_addoption(parser):
    parser.addoption("--spark", action="store_true", help="Run the SQL tests in Spark instead.")


def pytest_configure(config):
    config.addinivalue_line("markers", "sql: runs in a database")


def pytest_generate_tests(metafunc):
    if "database" in metafunc.fixturenames:
        names = ["spark"] if metafunc.config.option.spark else ["duckdb", "sqlite", "postgres"]
        engines = [pytest.param(name, marks=pytest.mark.sql) for name in names]
        metafunc.parametrize("database", engines, indirect=True)


@pytest.fixture
def database(request):
    return Database(request.param, request.getfixturevalue(f"_{request.param}"))


@pytest.fixture(scope="session")
def _duckdb():
    import duckdb

    def execute(query, table):
        connection.register("t", table.to_arrow())
        return _result(connection.execute(query))

    with duckdb.connect(config={"threads": 1}) as connection:
        connection.execute(f"SET TimeZone = '{ZONE}'")
        yield execute


@pytest.fixture(scope="session")
def _sqlite():
    import polars.selectors as cs

    def execute(query, table):
        rows = table.with_columns((cs.date() | cs.datetime()).cast(str)).rows()
        with contextlib.closing(sqlite3.connect(":memory:")) as connection:
            connection.execute(f"CREATE TABLE t ({', '.join(map(_quoted, table.columns))})")
            connection.executemany(f"INSERT INTO t VALUES ({', '.join('?' * table.width)})", rows)
            return _result(connection.execute(query))

    return execute


@pytest.fixture(scope="session")
def _postgres():
    folders = [*os.get_exec_path(), *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    initdb = shutil.which("initdb", path=os.pathsep.join(folders))
    if not initdb or not importlib.util.find_spec("psycopg"):
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("This needs PostgreSQL's server and psycopg.")
    import psycopg

    def execute(query, table):
        columns = (
            f"{_quoted(name)} {_POSTGRES_TYPES[type(dtype).__name__]}"
            + " WITH TIME ZONE" * bool(getattr(dtype, "time_zone", None))
            for name, dtype in table.schema.items()
        )
        with connection.transaction(force_rollback=True), connection.cursor() as cursor:
            cursor.execute(f"CREATE TEMPORARY TABLE t ({', '.join(columns)})")
            with cursor.copy("COPY t FROM STDIN") as copy:
                for row in table.rows():
                    copy.write_row(row)
            return _result(cursor.execute(query))

    with _postgres_server(Path(initdb).parent) as address, psycopg.connect(**address) as connection:
        yield execute


@contextlib.contextmanager
def _postgres_server(programs):
    """Run a server of this process's own, and give the arguments that connect to it."""
    owner = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    password = secrets.token_hex()
    # Unlike pytest's folders, this one has no parent that is closed to the owner.
    with tempfile.TemporaryDirectory() as folder:
        if owner:
            shutil.chown(folder, owner)
        secret, log = Path(folder, "password"), Path(folder, "log")
        secret.write_text(password)
        secret.chmod(0o644)
        access = "--username=tests", "--pwfile=password", "--auth=scram-sha-256"
        create = programs / "initdb", "data", *access, "--encoding=UTF8", "--no-locale", "--no-sync"
        subprocess.run(create, cwd=folder, user=owner, check=True)
        with socket.create_server((LOOPBACK, 0)) as free:
            port = str(free.getsockname()[1])
        listen = "-h", LOOPBACK, "-p", port, "-k", ""
        serve = programs / "postgres", "-Ddata", *listen, "-F", "--jit=off", f"--timezone={ZONE}"
        # As a child, unlike under pg_ctl, the server gets the signal that ends the tests.
        with log.open("w") as errors:
            server = subprocess.Popen(serve, cwd=folder, user=owner, stderr=errors)
        try:
            while "ready to accept connections" not in log.read_text():
                assert server.poll() is None, log.read_text()
                time.sleep(0.05)
            yield {
                "host": LOOPBACK,
                "port": port,
                "dbname": "postgres",
                "user": "tests",
                "password": password,
            }
        finally:
            server.send_signal(signal.SIGINT)
            server.wait()


@pytest.fixture(scope="session")
def _spark(tmp_path_factory):
    from pyspark.sql import SparkSession

    def execute(query, table):
        path = tmp_path_factory.mktemp("table") / "t.parquet"
        table.write_parquet(path)
        session.read.parquet(str(path)).createOrReplaceTempView("t")
        result = session.sql(query)
        return result.columns, result.collect()

    settings = {
        "spark.driver.bindAddress": LOOPBACK,
        "spark.driver.host": LOOPBACK,
        "spark.sql.session.timeZone": ZONE,
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        "spark.ui.enabled": "false",
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", LOOPBACK)
        session = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    with session:
        yield execute


def _quoted(name):
    return '"' + name.replace('"', '""') + '"'


def _result(cursor):
    return [column[0] for column in cursor.description], cursor.fetchall()
