"""DuckDB, SQLite and a private PostgreSQL behind one face, for the tests of queries."""

import datetime as dt
import os
import shutil
import signal
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from support import quiet

_TYPES = {"f": "DOUBLE PRECISION", "i": "BIGINT", "b": "BOOLEAN", "M": "TIMESTAMP"}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


class Database:
    def __init__(self, dialect, connection):
        self.dialect, self.connection, self._loaded = dialect, connection, None

    def load(self, frame, table="new", types=None):
        """A table of the frame and a `row` column. Gaps in floats are NULL and NaN in turn."""
        if self._loaded == (id(frame), table):
            return
        self._loaded, self._alive = (id(frame), table), frame
        frame = frame.assign(row=np.arange(len(frame)))
        declared = {name: _type_of(frame[name]) for name in frame} | (types or {})
        columns = ", ".join(f"{quoted(name)} {type}" for name, type in declared.items())
        self.connection.execute(f"DROP TABLE IF EXISTS {quoted(table)}")
        self.connection.execute(f"CREATE TABLE {quoted(table)} ({columns})")
        rows = list(zip(*(self._cells(frame[name]) for name in frame), strict=True))
        if self.dialect == "postgres":
            with self.connection.cursor().copy(f"COPY {quoted(table)} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        elif self.dialect == "sqlite":
            marks = ", ".join("?" * frame.shape[1])
            self.connection.executemany(f"INSERT INTO {quoted(table)} VALUES ({marks})", rows)
        else:
            texts = [[None if cell is None else str(cell) for cell in row] for row in rows]
            self.connection.register("given", pd.DataFrame(texts, dtype=object))
            self.connection.execute(f"INSERT INTO {quoted(table)} SELECT * FROM given")

    def run(self, query):
        cursor = self.connection.execute(query)
        names = [each[0] for each in cursor.description]
        return pd.DataFrame(cursor.fetchall(), columns=names, dtype=object)

    def assert_agrees(self, fit, new, type=None, table="new", **options):
        """The query's columns are `predict`'s, with NULL, never NaN, for what is missing."""
        query = fit.to_sql(table, self.dialect, keep=["row"], type=type, **options)
        with quiet(), np.errstate(over="ignore"):
            expected = fit.predict(new, type, **options)
        self.load(new, table)
        found = self.run(query).sort_values("row").drop(columns="row")
        assert list(found) == list(expected)
        for name in expected:
            assert [cell is None for cell in found[name]] == expected[name].isna().tolist()
            if name == ".pred_class":
                assert found[name].dropna().tolist() == expected[name].dropna().tolist()
            else:
                np.testing.assert_allclose(found[name].astype(float), expected[name], 1e-9, 1e-10)
        assert expected.notna().to_numpy().any()
        return query

    def _cells(self, column):
        gaps = [None, np.nan if column.dtype.kind == "f" else None]
        cells = [gaps[at % 2] if pd.isna(cell) else cell for at, cell in enumerate(column.tolist())]
        return [cell.isoformat() if isinstance(cell, dt.date) else cell for cell in cells]


def _type_of(column):
    if column.dtype == np.float32:
        return "REAL"
    if getattr(column.dtype, "tz", None):
        return "TIMESTAMPTZ"
    if isinstance(column.dtype, pd.CategoricalDtype):
        return _TYPES.get(column.cat.categories.dtype.kind, "TEXT")
    content = pd.api.types.infer_dtype(column)
    return _TYPES.get(column.dtype.kind) or {"date": "DATE", "boolean": "BOOLEAN"}.get(
        content, "TEXT"
    )


@contextmanager
def opened(dialect):
    with {"duckdb": _duckdb, "sqlite": _sqlite, "postgres": _postgres}[dialect]() as connection:
        yield Database(dialect, connection)


def _duckdb():
    import duckdb

    return duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})


def _sqlite():
    return closing(sqlite3.connect(":memory:"))


@contextmanager
def _postgres():
    """A new server that listens only on a socket in a temporary folder."""
    import psycopg

    places = [os.environ.get("PATH", ""), *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    if not (initdb := shutil.which("initdb", path=os.pathsep.join(places))):
        pytest.skip("there is no PostgreSQL server to start")
    # Variables such as PGHOSTADDR would lead to some other server.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
    with tempfile.TemporaryDirectory(prefix="pg") as folder:
        run = {"cwd": folder, "env": environment, "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:
            shutil.chown(folder, "nobody")
            run |= {"user": "nobody", "group": 65534, "extra_groups": []}
        setup = ["-D", "data", "-U", "tests", "-A", "trust", "-E", "UTF8", "--no-locale", "-N"]
        subprocess.run([initdb, *setup], check=True, **run)
        settings = ["-D", "data", "-h", "", "-k", folder, "-F", "-c", "jit=off"]
        program = Path(initdb).resolve().with_name("postgres")
        with subprocess.Popen([program, *settings], stderr=subprocess.DEVNULL, **run) as server:
            try:
                deadline, connection = time.monotonic() + 60, None
                while connection is None:
                    try:
                        with mock.patch.dict(os.environ, environment, clear=True):
                            connection = psycopg.connect(
                                host=folder, user="tests", dbname="postgres", autocommit=True
                            )
                    except psycopg.OperationalError:
                        if server.poll() is not None or time.monotonic() > deadline:
                            raise
                        time.sleep(0.02)
                with connection:
                    yield connection
            finally:
                server.send_signal(signal.SIGQUIT)
