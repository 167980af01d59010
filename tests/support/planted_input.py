"""Plant secrets in every place of real input, and search everything that a server gives back for them."""

import gzip
import io
import json
import re
import zipfile
from pathlib import Path
from urllib.parse import quote, urlencode

import zstandard

from headwater.local import demo
from tests.support.events import dataset, dataset_event, day, derived, event, job_event, schema
from tests.support.ordinary_forms import ERRORS
from tests.support.planting import CONDITIONS, QUOTINGS, SETTINGS, STATEMENTS, TEXTS
from tests.support.server import headwater

SHOP = Path(demo.__file__).with_name("shop")
NAMESPACE = "postgres://warehouse:5432"
DATASTORE = ("POST", "/datastores", {"name": "warehouse", "namespaces": [NAMESPACE]})
# Nothing is planted among the members of these facets, because their keys are the names of fields and tasks.
_KEYED_BY_NAME = ("columnLineage", "schema", "tags", "parent", "airflowState")
_SETTINGS_FACETS = (
    *("airflow", "airflowDagRun", "unknownSourceAttribute", "dbt_run", "dbt_model", "environment-properties"),
    *("spark_properties", "spark_applicationDetails", "spark_jobDetails", "spark.logicalPlan", "spark_unknown"),
)
_ZSTD_FRAME = re.compile(rb"\x28\xb5\x2f\xfd")


def table(name, **facets):
    return dataset(NAMESPACE, f"d.s.{name}", **facets)


def recorded_events():
    """Return what real Airflow and dbt sent for the shop, and an event with the facets that Spark's listener sends."""
    source = dataset("s3://lake", "clicks", schema=schema("id", "token"))
    spark = event(
        [source],
        [derived(table("password_resets"), token=[(source, "token")])],
        job="clicks.execute_insert",
        run="01900000-0000-7000-8000-000000000001",
        job_facets={"jobType": {"processingType": "BATCH", "integration": "SPARK", "jobType": "SQL_JOB"}},
        run_facets={
            "spark_properties": {"properties": {"spark.master": "yarn"}},
            "spark_applicationDetails": {"appName": "clicks", "deployMode": "client"},
            "environment-properties": {"environment-properties": {"cluster-name": "etl"}},
        },
    )
    return [*events_in(SHOP / "airflow.jsonl.gz"), *events_in(SHOP / "dbt.jsonl.gz"), spark]


def events_in(file):
    """Return the events of a file that has one on each line, and may be compressed with gzip."""
    data = Path(file).read_bytes()
    lines = (gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data).splitlines()
    return [json.loads(line) for line in lines if line.strip()]


def _in_turn(planter, forms):
    """Yield every form once before any comes again, each with new values."""
    while True:
        yield from map(planter.fill, planter.random.sample(forms, len(forms)))


def planted_events(planter, events):
    """Return the events with secrets in their settings, commands, errors, SQL, descriptions and addresses."""
    texts, settings, statements = (_in_turn(planter, forms) for forms in (TEXTS, SETTINGS, STATEMENTS))
    errors = _in_turn(planter, [form.replace("\\n", "\n") for form in ERRORS])

    def plant_in_objects(value):
        for member in list(value.values()):
            if isinstance(member, dict) and planter.random.random() < 0.5:
                plant_in_objects(member)
        value |= {"more": next(settings), "bash_command": next(texts)}

    def plant_in_facets(owner):
        facets = owner["facets"] = owner.get("facets") or {}
        for name, facet in facets.items():
            if name in _SETTINGS_FACETS:
                plant_in_objects(facet)
            elif name not in _KEYED_BY_NAME:
                facet |= {"access_token": planter.fill("§")}
        if "documentation" in facets:
            facets["documentation"]["description"] += planter.fill(" Use password=§ or ") + planter.token()
        if "dbt_node" in facets and "sql" in facets:  # A model's SQL must stay one SELECT.
            facets["sql"]["query"] += planter.fill("\n-- Ask ¤@example.com, or use password=§")
        elif "sql" in facets:
            facets["sql"]["query"] += f"\n;{next(statements)}"
        if "dataSource" in facets:
            facets["dataSource"]["uri"] += planter.fill("?sslpassword=§")
        facets["custom"] = next(settings)
        return facets

    planted = json.loads(json.dumps(events))
    for one in planted:
        message, trace = (planter.random.choice(QUOTINGS)(next(texts)) for _ in range(2))
        trace = f"{next(errors)}\nTraceback:\n{trace}"
        plant_in_facets(one["run"]).update(
            errorMessage={"message": message, "stackTrace": f'Traceback:\n  File "job.py", line 1\n{trace}'},
            environmentVariables={"environmentVariables": [planter.fill({"name": "ANYTHING", "value": "§"})]},
        )
        plant_in_facets(one["job"])["sourceCode"] = {"language": "bash", "sourceCode": next(texts)}
        for used in (*(one.get("inputs") or ()), *(one.get("outputs") or ())):
            plant_in_facets(used)
            used["namespace"] = re.sub("^postgres://", planter.fill("postgres://etl:§@"), used["namespace"])
    return planted


def other_requests(planter):
    """Return requests that send every other kind of input, with secrets in each."""
    fill, conditions = planter.fill, _in_turn(planter, CONDITIONS)

    def select():
        return f"select id, case when {next(conditions)} then 0.21 end as rate from d.s.a where {next(conditions)}"

    def prose():
        return fill("Sign in to https://etl:§@example.com with db_password_prod=§ or ") + planter.token()

    history = [
        *(f"insert into d.s.history_{number} (id, rate) {select()}" for number in range(4)),
        *(f"insert into d.s.b (id) select id from d.s.a; {fill(statement)}" for statement in STATEMENTS),
        fill("insert into d.s.people (id, note) values (1, '¤'), (2, '¤')"),
        fill("insert into d.s.logins (id, password) select id, coalesce(note, '§') from d.s.a"),
        fill("insert into d.s.broken select ((( from d.s.a where email = '¤@example.com'"),
    ]
    statements = [
        {"sql": sql, "time": day(variant, number)} | more
        for number, sql in enumerate(history)
        for variant, more in enumerate([{}, {"id": f"q{number}"}, {"session": "s1"}])
    ]
    gap = {"cause": "no_access", "detail": fill("cannot read: curl -u etl:§ failed for ¤@example.com")}
    fields = [{"name": "id", "description": prose()}, {"name": "note"}, {"name": "email"}, {"name": "password"}]
    routine = f"create procedure p() language sql as $$ insert into d.s.c {select()} $$"
    inventory = {
        "containers": [{"name": "d.s.a", "fields": fields}, {"name": "d.s.v", "definition": select()}],
        "routines": [{"name": "d.s.p", "definition": routine}],
        "gaps": [gap],
        "time": day(-1),
    }
    pair = {"upstream": "id", "downstream": "id", "expression": f"case when {next(conditions)} then id end"}
    publication = {
        "assets": [table("model") | {"definition": select(), "description": prose(), "url": fill("https://h/?sig=§")}],
        "connections": [{"upstream": table("a"), "downstream": table("stated"), "fields": [pair]}],
        "gaps": [gap],
        "time": day(0),
    }
    sql = f"insert into d.s.declared (id, rate) {select()}"
    sync = {"started_at": day(0), "ended_at": day(0, 1), "errors": [fill("login failed: Uid=etl;db_pwd_2=§")]}
    refusal = {"origin": "topic:0:1", "reason": fill("cannot read {'api_tokens': ['§']} of ¤@example.com")}
    return [
        ("POST", "/datastores/warehouse/history", {"statements": statements}),
        ("PUT", "/datastores/warehouse/inventory", inventory),
        ("PUT", "/publications/catalog/docs", publication),
        ("POST", "/lineage", job_event([table("a")], [table("declared")], job="declared", sql=sql)),
        ("POST", "/lineage", dataset_event(table("described", documentation={"description": prose()}))),
        ("PUT", "/datastores/warehouse/sync", sync),
        ("POST", "/refusals", {"refusals": [refusal]}),
        ("PUT", "/datastores/warehouse/computed/d.s.computed", {"sql": select()}),
        ("POST", "/connections", {"upstream": table("a"), "downstream": table("manual"), "note": prose()}),
    ]


def every_answer(server, headers=None):
    """Yield the path and body of each GET route in the OpenAPI document and of Marquez's API, in each format."""

    def get(path, prefix="/api/v1"):
        status, answer = server.send("GET", path, headers=headers, prefix=prefix)
        assert status < 500, (path, answer)
        return status, answer

    def listed(path, key="items"):
        return get(f"{path}?limit=1000")[1][key]

    if not get("/status")[1]["pending"]:  # A test may be holding a rebuild back.
        server.get("/incidents", limit=1)  # This waits until they are up to date.
    assets, runs = listed("/assets"), listed("/runs")
    assets = [one for one in assets if one["namespace"] == NAMESPACE] + assets[::10]
    runs = [one for one in runs if one["state"] == "FAIL"] + runs[::10]
    values = {
        "/assets/{id}": [one["id"] for one in assets],
        "/connections/{id}": [one["id"] for one in listed("/connections", "connections")],
        "/runs/{id}": [one["id"] for one in runs],
        "/jobs/{id}": [one["id"] for one in listed("/jobs")[::10]],
        "/incidents/{id}": [one["id"] for one in listed("/incidents")],
        "/gaps/{id}": [one["id"] for one in listed("/gaps")],
        "/datastores/{name}": ["warehouse"],
        "/coverage/{count}": ["unowned"],
        "/publications/{type}/{name}": ["catalog/docs"],
    }
    wanted = {"limit": 1000, "fields": "true", "evidence": "true", "since": day(-400), "q": "d.s", "name": "d.s.a"}
    for route, methods in get("/openapi.json", "")[1]["paths"].items():
        if "get" not in methods or not route.startswith("/api/v1/") or "/auth/" in route:
            continue
        parameters = {one["name"]: one for one in methods["get"].get("parameters", ()) if one["in"] == "query"}
        query = {
            name: value
            for name, value in wanted.items()
            if name in parameters and (name not in ("q", "name") or parameters[name].get("required"))
        }
        route = route.removeprefix("/api/v1")
        start = next((start for start in values if route.startswith(start)), None)
        assert start or "{" not in route, f"give values for the parameters of {route}"
        paths = [route]
        if start:
            paths = [route.replace(start, start[: start.index("{")] + value) for value in values[start]]
        formats = parameters["format"]["schema"]["enum"] if "format" in parameters else [None]
        for number, path in enumerate(paths):
            for name in (
                formats
                if number % 8 == 0
                else formats[:1]
                if path.count("/") < 3 or "trace" in path or "/gaps/" in path
                else ()
            ):
                path_and_query = f"{path}?{urlencode(query | ({'format': name} if name else {}))}"
                yield path_and_query, *get(path_and_query)
    marquez = ["/events/lineage?limit=1000", "/jobs?limit=1000", "/sources", "/tags"]
    for namespace in {one["namespace"] for one in assets}:
        marquez.append(f"/namespaces/{quote(namespace, safe='')}/datasets?limit=1000")
    marquez += [f"/jobs/runs/{run['run_id']}/facets?type={kind}" for run in runs for kind in ("run", "job")]
    marquez.append(f"/lineage?nodeId={quote(f'dataset:{NAMESPACE}:d.s.a')}")
    for path in marquez:
        yield path, *get(path, "/marquez/api/v1")


def leaks_in_answers(planter, server, headers=None):
    """Return the forms of the planted values that any answer holds, by the answer's path."""
    answers = list(every_answer(server, headers))
    unanswered = [(path, answer) for path, status, answer in answers if status != 200]
    assert len(unanswered) < len(answers) / 10, unanswered
    texts = {path: answer if isinstance(answer, bytes) else json.dumps(answer) for path, _, answer in answers}
    return {path: found[:3] for path, text in texts.items() if (found := planter.found_in(text))}


def with_frames_expanded(data):
    """Return bytes, followed by whatever the zstd frames in them hold."""
    parts, view = [data], memoryview(data)
    for frame in _ZSTD_FRAME.finditer(data):
        try:
            parts.append(zstandard.ZstdDecompressor().decompressobj().decompress(view[frame.start() :][:200_000]))
        except zstandard.ZstdError:
            continue
    return b"".join(parts)


def leaks_in_backup(planter, file):
    """Return the forms of the planted values that a backup holds, by table."""
    with zipfile.ZipFile(io.BytesIO(file.read_bytes())) as archive:
        tables = {name: with_frames_expanded(archive.read(name)) for name in archive.namelist()}
    assert b"REDACTED" in tables["tables/event"] and b"REDACTED" in tables["tables/content"]
    return {name: found[:3] for name, data in tables.items() if (found := planter.found_in(data))}


def lineage_of(server):
    """Return each connection's ends, with its pairs of fields."""
    ends = {}
    for page in server.pages("/connections", fields="true", limit=1000):
        names = {asset["id"]: (asset["namespace"], asset["name"]) for asset in page["assets"]}
        for one in page["connections"]:
            pairs = {(field["upstream"], field["downstream"]) for field in one["fields"]}
            ends[names[one["upstream"]], names[one["downstream"]]] = pairs
    return ends


def assert_nothing_comes_back(server, planter, events, folder):
    """Send planted input to an empty server, and search its answers, a backup and its log."""
    for request in (DATASTORE, ("POST", "/lineage/batch", planted_events(planter, events)), *other_requests(planter)):
        server.write(*request)
    refused = event([], [], job=planter.fill("https://etl:§@example.com"), eventTime=planter.fill("¤@example.com"))
    assert server.send("POST", "/lineage", refused)[0] == 422
    lineage = lineage_of(server)
    assert server.get("/status")["counts"]["events"] == len(events) + 2

    assert leaks_in_answers(planter, server) == {}
    assert headwater("backup", folder / "backup.zip", "--database-url", server.database_url).returncode == 0
    assert leaks_in_backup(planter, folder / "backup.zip") == {}
    assert not planter.found_in(server.output)

    # The events without secrets have no lineage that those with secrets lost.
    server.write("POST", "/lineage/batch", events)
    assert lineage_of(server) == lineage
    assert lineage[("s3://lake", "clicks"), (NAMESPACE, "d.s.password_resets")] == {("token", "token")}
