"""Fixtures for every test: a Postgres for each test process, a shared server on it, and empty servers on request."""

import asyncio
import gc
import shutil
import tempfile
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import asyncpg
import pytest

from headwater.backend.serving.process_setup import collect_garbage_seldom
from headwater.local.postgres import PrivatePostgres
from tests.support.events import dataset
from tests.support.server import Server


def pytest_configure():
    """With every library imported, the default rate of garbage collection wastes much of a test process's time."""
    collect_garbage_seldom()


def pytest_collection_finish():
    gc.freeze()


def pytest_collection_modifyitems(items):
    """Run the parsers' many quick tests last, so that the test processes finish at about the same time."""
    items.sort(key=lambda item: item.nodeid.startswith("tests/parsers/"))


@pytest.fixture(scope="session")
def shared_postgres():
    # Its many databases are much quicker to create and delete in memory, where there is room for them.
    memory = Path("/dev/shm")
    has_room = memory.is_dir() and shutil.disk_usage(memory).free > 8 * 2**30
    with (
        tempfile.TemporaryDirectory(dir=memory if has_room else None) as folder,
        PrivatePostgres(Path(folder)) as postgres,
    ):
        _run_in_thread(_disable_durability(postgres.url()))
        yield postgres


async def _disable_durability(url):
    """Turn off durable writes, for speed. The tests of durability start their own Postgres."""
    connection = await asyncpg.connect(url)
    for statement in (
        "ALTER SYSTEM SET fsync = off",
        "ALTER SYSTEM SET full_page_writes = off",
        "SELECT pg_reload_conf()",
    ):
        await connection.execute(statement)
    await connection.close()


@pytest.fixture(scope="session")
def new_database(shared_postgres):
    """A function that creates an empty database and returns its URL."""

    def create():
        name = "t" + uuid.uuid4().hex
        shared_postgres.ensure_database(name)
        return shared_postgres.url(name)

    return create


@pytest.fixture(scope="session")
def shared_server(new_database):
    with Server(database_url=new_database()) as server:
        yield server


@pytest.fixture(scope="module")
def hw(shared_server):
    """The server that the tests of a file share. A test avoids the others' data by putting `me` in every name.

    It is emptied for each file, so that no result depends on which files the same process happened to run before.
    """
    _run_in_thread(_delete_everything(shared_server.database_url))
    return shared_server


async def _delete_everything(url):
    connection = await asyncpg.connect(url)
    async with connection.transaction():
        await connection.execute("SELECT pg_advisory_xact_lock(hashtext('headwater'), 2)")  # the writer's lock
        await connection.execute("SELECT pg_advisory_xact_lock(hashtext('headwater'), 5)")  # that of incidents
        rows = await connection.fetch("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        tables = {name for (name,) in rows} - {"installation", "graph_stats", "revision"}
        await connection.execute(f"""
            SET LOCAL session_replication_role = replica;  -- so that foreign keys allow any order
            {"".join(f"DELETE FROM {table};" for table in sorted(tables))}
            UPDATE graph_stats SET events = 0, runs = 0, assets = 0, connections = 0, gaps = 0;
            UPDATE installation SET epoch = gen_random_uuid();  -- the server then forgets what it has cached
        """)
    await connection.close()


def _run_in_thread(coroutine):
    """Run a coroutine to its end. The test that asked for a fixture may already be running an event loop."""
    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, coroutine).result()


@pytest.fixture
def fresh(new_database):
    """An empty server for one test. It takes over a second to start, so prefer `hw`."""
    with Server(database_url=new_database()) as server:
        yield server


@pytest.fixture
def me():
    """A word that no other test uses, for hosts, jobs and datastores."""
    return "t" + uuid.uuid4().hex[:10]


@pytest.fixture
def pg(me):
    """The namespace of an imaginary Postgres server that no other test uses."""
    return f"postgres://{me}:5432"


@pytest.fixture
def t(pg):
    """A function that builds datasets: `t("a")` is the table d.s.a in the namespace `pg`."""
    return lambda name, **facets: dataset(pg, f"d.s.{name}", **facets)
