"""A secret sent to any route never appears in a response, the log or the database."""

import re

import asyncpg
import pytest
import zstandard

from headwater.backend.store.encoding import decompress
from tests.support.events import at, dataset, dataset_event, event, job_event
from tests.support.server import Server, free_port, headwater

SECRET = "hunter2-do-not-keep"
URL = f"postgres://etl:{SECRET}@db:5432"
SIGNED = f"https://files.example/a?sig={SECRET}"
SQL = f"create user x password '{SECRET}'; insert into d.s.b select * from dblink('host=h password={SECRET}', 'q') q"
A, B = dataset(URL, "d.s.a"), dataset(URL, "d.s.b", dataSource={"uri": URL})
GAP = {"cause": "unreachable", "detail": f"no route to {URL}"}
RUN_FACETS = {
    "environmentVariables": {"environmentVariables": [{"name": "AWS_SECRET_ACCESS_KEY", "value": SECRET}]},
    "environment-properties": {"environment-properties": {"SNOWFLAKE_PASSWORD": SECRET}},
    "spark_properties": {"properties": {"spark.hadoop.fs.s3a.secret.key": SECRET}},
    "errorMessage": {"message": f"cannot reach {URL}", "stackTrace": f"connect(password='{SECRET}')"},
}
ACCEPTED = [
    ("POST", "/datastores", {"name": "dw", "namespaces": [URL, f"custom://h?password={SECRET}"]}),
    ("POST", "/lineage", event([A], [B], "FAIL", sql=SQL, run_facets=RUN_FACETS)),
    ("POST", "/lineage/batch", [job_event([A], [B], sql=SQL), dataset_event(B), event([], [], eventTime=URL)]),
    ("POST", "/datastores/dw/history", {"statements": [{"sql": SQL}, {"sql": f"copy d.s.c from '{SIGNED}'"}]}),
    ("POST", "/datastores/dw/history", {"statements": [{"sql": SQL[:45], "gap": GAP}]}),
    (
        "PUT",
        "/datastores/dw/inventory",
        {
            "containers": [
                {"name": "d.s.v", "definition": SQL.partition("d.s.b")[2]},
                {"name": "d.s.f", "fields": [{"name": "id", "description": f"loaded from {URL}"}]},
            ],
            "routines": [{"name": "d.s.p", "definition": f"create procedure p() language sql as $$ {SQL} $$"}],
            "gaps": [GAP],
        },
    ),
    ("PUT", "/datastores/dw/computed/d.s.w", {"sql": SQL.partition("d.s.b")[2]}),
    ("PUT", "/datastores/dw/sync", {"started_at": at(0), "errors": [URL], "resume": {"password": SECRET}}),
    (
        "PUT",
        "/publications/bi/p",
        {
            "connections": [{"upstream": A, "downstream": dataset(URL, "d.s.e")}],
            "assets": [{"namespace": "bi", "name": "r", "url": SIGNED, "description": URL, "inputs": [A]}],
            "gaps": [GAP],
        },
    ),
    ("POST", "/connections", {"upstream": A, "downstream": dataset(URL, "d.s.m"), "note": URL}),
    ("POST", "/exclusions", {"reason": URL, "datasets": dataset(URL, "tmp*")}),
    ("POST", "/refusals", {"refusals": [{"origin": URL, "reason": URL, "job": URL}]}),
    ("POST", "/sql/analyze", {"sql": f"{SQL}; insert into b select ( '{URL}'", "dialect": "postgres"}),
    ("POST", "/sql/analyze", {"sql": f"insert into b (x) select pgp_sym_encrypt(y, '{SECRET}') from a", "dialect": ""}),
    ("POST", "/purge", {"namespace": f"mysql://etl:{SECRET}@other"}),
]
REFUSED = [
    ("POST", "/lineage", event([], [], eventTime=URL)),
    ("POST", "/lineage", event([], []) | {"job": URL}),
    ("POST", "/lineage", b'{"password": "%b" oops' % SECRET.encode()),
    ("POST", "/datastores", {"name": URL, "namespaces": ["n"]}),
    ("POST", "/datastores", {"name": "n", "namespaces": ["n"], "kind": URL}),
    ("POST", "/sql/analyze", {"sql": "", "dialect": URL}),
    ("GET", f"/changes?since={URL}", None),
    ("GET", f"/nowhere/{URL}", None),
]


async def dump_tables(database_url):
    connection = await asyncpg.connect(database_url)
    found = {}
    for (table,) in await connection.fetch("SELECT relid::regclass::text FROM pg_stat_user_tables"):
        found[table] = repr([list(map(decompressed, row)) for row in await connection.fetch(f"SELECT * FROM {table}")])
    await connection.close()
    return found


def decompressed(value):
    try:
        return decompress(value) if isinstance(value, bytes) else value
    except zstandard.ZstdError:
        return value


async def test_no_answer_log_or_row_holds_a_credential_or_a_key(new_database):
    with Server("--log-level", "debug", database_url=new_database()) as server:
        server.key = server.write("POST", "/keys", {"name": "root", "role": "admin"})["key"]
        seen = {}
        for number, request in enumerate(ACCEPTED + REFUSED):
            status, answer = server.send(*request)
            assert status // 100 == (2 if number < len(ACCEPTED) else 4), (request, answer)
            seen[f"answer {number}, of {request[1]}"] = str(answer)
        seen["a wrong key's answer"] = str(server.send("GET", "/status", headers={"Authorization": f"Bearer {SECRET}"}))
        server.settle()
        seen |= await dump_tables(server.database_url) | {"the log": server.output}
    # This proves that compressed values were searched too.
    assert "AWS_SECRET_ACCESS_KEY" in str(seen) and "create user x" in str(seen)
    leaks = {place: re.findall(f".{{0,60}}(?:{SECRET[:7]}|{server.key})", text) for place, text in seen.items()}
    assert not any(leaks.values()), "\n".join(f"{place}: {found}" for place, found in leaks.items() if found)


@pytest.mark.parametrize(
    "url", ["postgres://u:{0}@127.0.0.1:{1}/d", "postgres://localhost:{0}/x@127.0.0.1:{1}/d", "u:{0}@{1}"]
)
def test_a_database_that_cannot_be_used_is_named_without_its_password(url):
    result = headwater("migrate", "--database-url", url.format(SECRET, free_port()))
    assert result.returncode and result.stderr and SECRET[:7] not in result.stdout + result.stderr


def test_a_replicas_url_that_cannot_be_read_stops_the_start_without_its_password(new_database):
    replica = f"postgresql://me:{SECRET}/x@127.0.0.1:{free_port()}/d"
    result = headwater("serve", "--port", "0", "--database-url", new_database(), "--replica-url", replica)
    assert (result.returncode, "percent-encode" in result.stderr) == (1, True), result
    assert SECRET[:7] not in result.stdout + result.stderr
