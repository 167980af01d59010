"""The secrets that 0.1.0 stored are masked from the upgrade on, and `headwater erase-secrets` erases them from disk."""

import asyncio
import gzip
import json
from contextlib import contextmanager

import asyncpg
import pytest

from headwater.local.postgres import PrivatePostgres
from tests.releases.record_unmasked import FOLDER
from tests.support.planted_input import DATASTORE, leaks_in_answers, leaks_in_backup, lineage_of, with_frames_expanded
from tests.support.planting import Planter
from tests.support.server import Server, headwater

RECORDED = json.loads(gzip.decompress((FOLDER / "input.json.gz").read_bytes()))


@contextmanager
def connected(url):
    """Hand out a function that runs a query, and returns its first value."""
    with asyncio.Runner() as runner:
        connection = runner.run(asyncpg.connect(url))
        try:
            yield lambda sql: runner.run(connection.fetchval(sql))
        finally:
            runner.run(connection.close())


def files_with_secrets(planter, folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    return [file.name for file in files if planter.found_in(with_frames_expanded(file.read_bytes().rstrip(b"\0")))]


def send_again(server):
    for method, path, body in RECORDED["requests"]:
        if path.endswith(("/lineage", "/batch", "/history", "/inventory", "/docs")):
            server.write(method, path, body)


def formulas_of(server):
    connections = server.connections().items()
    return {ends: sorted(str(field.get("expression")) for field in one["fields"]) for ends, one in connections}


@pytest.mark.parametrize("resent_at_once", [False, True])
def test_what_it_stored_is_masked_at_once_and_then_erased(tmp_path, fresh, resent_at_once):
    for request in (DATASTORE, *RECORDED["requests"]):
        fresh.write(*request)
    planter, data = Planter(1), tmp_path / "data"
    planter.forms = RECORDED["planted"]
    assert leaks_in_backup(planter, FOLDER / "database.zip").keys() >= {"tables/event", "tables/statement"}
    with PrivatePostgres(data) as postgres, connected(postgres.url()) as query:
        assert headwater("restore", FOLDER / "database.zip", "--data-dir", data).returncode == 0
        statements = query("SELECT count(*) FROM statement")
        query("UPDATE work_queue SET not_before = 'infinity'")  # This holds the rebuild back.
        with Server(database_url=postgres.url()) as server:
            assert leaks_in_answers(planter, server) == {}
            assert "erase-secrets" in headwater("backup", tmp_path / "backup.zip", "--data-dir", data).stderr
            if resent_at_once:
                send_again(server)
            query("UPDATE work_queue SET not_before = '-infinity'")
            server.settle()

            assert headwater("backup", tmp_path / "backup.zip", "--data-dir", data).returncode == 0
            assert leaks_in_backup(planter, tmp_path / "backup.zip") == {}
            # 0.1.0 did not connect the tables of a statement that it could not parse.
            recorded = {(tuple(up), tuple(down)) for up, down in RECORDED["connections"]}
            assert {down[1] for _, down in lineage_of(server).keys() ^ recorded} == {"d.s.broken"}
            assert (lineage_of(server), formulas_of(server)) == (lineage_of(fresh), formulas_of(fresh))
            query("CHECKPOINT")
            assert files_with_secrets(planter, data)

            result = headwater("erase-secrets", "--data-dir", data)
            assert result.returncode == 0, result.stderr
            assert files_with_secrets(planter, data) == []

            send_again(server)
            assert (lineage_of(server), formulas_of(server)) == (lineage_of(fresh), formulas_of(fresh))
            assert server.get("/status")["counts"]["events"] == RECORDED["counts"]["events"]
            assert query("SELECT count(*) FROM statement") == statements
            assert not planter.found_in(server.output)
