"""Restoring a backup gives an identical server, with the same graph, ids, manual edits and keys."""

import json
import zipfile

import pytest

from tests.support.catalog import execute
from tests.support.events import event
from tests.support.processes import until
from tests.support.scenarios import Scenario, assert_same, picture
from tests.support.server import Server, headwater


@pytest.fixture(scope="module")
def saved(new_database, tmp_path_factory):
    file = tmp_path_factory.mktemp("backups") / "headwater.zip"
    with Server(database_url=new_database()) as server:
        Scenario(1, "saved").deliver(server, None)
        server.key = server.write("POST", "/keys", {"name": "root", "role": "admin"})["key"]
        expected = picture(server, "saved"), server.items("/assets"), server.items("/audit"), server.items("/events")
        result = headwater("backup", file, "--database-url", server.database_url, "--json")
        assert json.loads(result.stdout)["rows"]["event"] == len(expected[3]), result.stderr
        yield file, server, expected


def test_a_restored_server_has_all_the_data_and_accepts_new_events(saved, tmp_path, t):
    file, original, (snapshot, *lists) = saved
    assert file.stat().st_mode & 0o077 == 0
    assert headwater("restore", file, "--data-dir", tmp_path).returncode == 0
    with Server("--data-dir", tmp_path) as server:
        assert server.send("GET", "/assets")[0] == 401
        server.key = original.key
        assert [server.items(path) for path in ("/assets", "/audit", "/events")] == lists
        server.write("POST", "/rebuild")
        assert_same(snapshot, picture(server, "saved"))
        server.emit(event([t("a")], [t("b")]))
        assert len(server.items("/assets")) == len(lists[0]) + 2


def test_a_damaged_or_newer_backup_and_a_database_in_use_are_refused_with_nothing_changed(
    saved, new_database, tmp_path
):
    file, original, _ = saved
    backup_bytes, empty = file.read_bytes(), new_database()
    with zipfile.ZipFile(file) as archive:
        offset = archive.getinfo("tables/event").header_offset + 200
        contents = json.loads(archive.read("contents.json"))
    (tmp_path / "cut").write_bytes(backup_bytes[:-100])
    (tmp_path / "flipped").write_bytes(
        backup_bytes[:offset] + bytes([backup_bytes[offset] ^ 1]) + backup_bytes[offset + 1 :]
    )
    with zipfile.ZipFile(tmp_path / "newer", "w") as archive:
        archive.writestr("contents.json", json.dumps(contents | {"version": 99}))
    for source, url, reason in (
        (tmp_path / "cut", empty, "damaged"),
        (tmp_path / "flipped", empty, "damaged"),
        (tmp_path / "newer", empty, "newer release"),
        (file, original.database_url, "already holds"),
    ):
        result = headwater("restore", source, "--database-url", url)
        assert (result.returncode, reason in result.stderr, "Traceback" in result.stderr) == (1, True, False), result
    result = headwater("backup", file, "--database-url", empty)
    assert "no Headwater data" in result.stderr and file.read_bytes() == backup_bytes
    assert list(file.parent.iterdir()) == [file]


@pytest.mark.slow
async def test_a_backup_omits_tables_that_headwater_did_not_create(fresh, new_database, tmp_path):
    await execute(fresh.database_url, "CREATE TABLE notes (id serial); INSERT INTO notes DEFAULT VALUES")
    result = headwater("backup", tmp_path / "file", "--database-url", fresh.database_url, "--json")
    assert "notes" not in json.loads(result.stdout)["rows"]
    assert headwater("restore", tmp_path / "file", "--database-url", new_database()).returncode == 0


@pytest.mark.slow
async def test_a_server_running_during_a_restore_drops_its_cache_of_lost_data(fresh, tmp_path, t):
    def asset_names():
        return [asset["name"] for asset in fresh.about(t("a"), "graph")["assets"]]

    fresh.emit(event([t("a")], [t("b")], job="kept"))
    before = asset_names()
    assert headwater("backup", tmp_path / "file", "--database-url", fresh.database_url).returncode == 0
    fresh.emit(lost := event([t("a")], [t("c")], job="lost", eventTime="2025-05-05T00:00:00Z"))
    after = asset_names()
    await execute(fresh.database_url, "DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    assert fresh.send("GET", "/assets")[0] == fresh.send("POST", "/lineage", lost)[0] == 503
    assert headwater("restore", tmp_path / "file", "--database-url", fresh.database_url).returncode == 0
    until(lambda: fresh.send("GET", "/status")[0] == 200)
    assert asset_names() == before != after
    fresh.emit(lost)
    assert asset_names() == after
