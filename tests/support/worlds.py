"""Seeded input of every source, and all that can then be read of it."""

import json
import random
from itertools import groupby

from tests.support.events import (
    AIRFLOW,
    DBT,
    at,
    checked,
    dataset,
    dataset_event,
    derived,
    event,
    facets,
    job_event,
    schema,
)

FIELDS = ["id", "amount", "tax", "email"]


class World:
    """Random input of every source about a few tables, so that the pieces often collide. `me` keeps worlds apart."""

    def __init__(self, seed, me):
        self.random, self.me = random.Random(seed), me
        self.homes = [f"postgres://{me}:5432", f"postgresql://{me}", f"postgres://{me}.internal:6432"]
        self.tables = [f"d.{schema_}.{name}" for schema_ in ("s", "gold") for name in "abcde"]
        self.events, self.statements, self.requests = [], [], []
        for number in range(22):
            self.run(number)
        for number in range(7):
            self.session(number)
        for _ in range(4):
            self.static_event()
            self.inventory()
            self.publication()
        self.edits()

    def pick(self, options):
        return self.random.choice(options)

    def chance(self, share):
        return self.random.random() < share

    def minute(self):
        return self.random.randrange(40)

    def fields(self):
        return self.random.sample(FIELDS, self.random.randint(1, 4))

    def ref(self):
        if self.chance(0.15):
            return dataset(
                self.pick(["s3", "s3a"]) + f"://{self.me}", self.pick(["wh/x", "/wh/x/day=1", "wh/y", "wh/z"])
            )
        name = self.pick(self.tables)
        return dataset(self.pick(self.homes), name.upper() if self.chance(0.2) else name)

    def described(self):
        options = {
            "schema": schema(*self.fields()),
            "ownership": {"owners": [{"name": self.pick(["finance", "growth"])}]},
            "documentation": {"description": self.pick(["one", "other"])},
            "tags": {"tags": [{"key": "tier", "value": self.pick("12")}]},
        }
        chosen = {name: body for name, body in options.items() if self.chance(0.2)}
        if self.chance(0.06):
            chosen["symlinks"] = {"identifiers": [self.ref() | {"type": "TABLE"}]}
        if self.chance(0.06):
            chosen["lifecycleStateChange"] = {
                "lifecycleStateChange": self.pick(["DROP", "RENAME"]),
                "previousIdentifier": self.ref(),
            }
        if self.chance(0.06):
            chosen["dbt_model"] = {"config": {"materialized": "ephemeral"}}
        return self.ref() | {"facets": facets(**chosen)}

    def sql(self):
        a, b, c = self.random.sample(self.tables, 3)
        n = self.random.randrange(100)
        return self.pick([
            f"insert into {a} (amount) select amount * {n} from {b}",
            f"insert into {a} select * from {b}",
            f"create table {a} as select * from {b} where id > {n}",
            f"create table {a} as select x.id, tax from {b} x join {c} y on x.id = y.id",
            f"create table {a} (id int, {self.pick(FIELDS[1:])} int)",
            f"create temp table scratch as select id, amount from {b}",
            f"insert into {a} (id) select id from scratch",
            "drop table scratch",
            f"create table {a}_new as select id from {b}; drop table {a}; alter table {a}_new rename to {a[-1]}",
            f"alter table {a} rename to {b[-1]}",
            f"drop table {a}",
            f"set search_path = {self.pick(['gold, s', 's', 'gold'])}",
            f"insert into {a[-1]} (id) select id from {b[-1]}",
            f"insert into {a} select (((",
        ])  # fmt: skip

    def run(self, number):
        job = f"{self.me}-{self.random.randrange(6)}"
        producer = self.pick([AIRFLOW, DBT, "https://example.com/spark"])
        inputs = [self.described() for _ in range(self.random.randrange(3))]
        inputs = [
            checked(one, unique=self.chance(0.5), fresh__id=self.chance(0.5)) if self.chance(0.3) else one
            for one in inputs
        ]
        outputs = [self.described() for _ in range(self.random.randrange(3))]
        if inputs and outputs and self.chance(0.4):
            outputs[0] = derived(outputs[0], **{self.pick(FIELDS): [(self.pick(inputs), self.pick(FIELDS))]})
        shared = {"job": job, "producer": producer, "sql": self.sql() if self.chance(0.5) else None}
        if self.chance(0.15):
            shared["job_facets"] = {"jobType": {"jobType": "SCAN", "processingType": self.pick(["BATCH", "STREAMING"])}}
        earlier = [(one["job"], one["run"]["runId"]) for one in self.events if "run" in one]
        if earlier and self.chance(0.5):
            of_job, run_id = self.pick(earlier)
            named = {"namespace": of_job["namespace"], "name": of_job["name"]}
            shared["run_facets"] = {"parent": {"run": {"runId": run_id}, "job": named}}
            if self.chance(0.5):
                inputs, outputs, shared["sql"] = [], [], self.sql()
        for repeat in range(self.random.randint(1, 3)):
            start = self.minute()
            same = shared | {"run": f"{number}-{repeat}"}
            self.events.append(event(inputs, outputs[: self.random.randrange(3)], "START", minute=start, **same))
            for state in self.random.sample(["COMPLETE", "COMPLETE", "FAIL", "OTHER"], self.random.randrange(3)):
                self.events.append(event(inputs, outputs, state, minute=start + self.random.randrange(3), **same))

    def session(self, number):
        shared = {"database": "d", "schema": "s"} | ({"session": number} if number else {})
        for position, minute in enumerate(sorted(self.minute() for _ in range(7))):
            row = shared | {"sql": self.sql(), "time": at(minute), "position": position, "id": f"{number}:{position}"}
            self.statements += [row, row | {"failed": True}] if self.chance(0.1) else [row]

    def static_event(self):
        self.events.append(dataset_event(self.described(), self.minute()))
        self.events.append(job_event([self.ref()], [self.described()], job=f"{self.me}-declared", minute=self.minute()))

    def inventory(self):
        containers = [
            {"name": name, "fields": [{"name": f} for f in self.fields()]} for name in self.tables if self.chance(0.4)
        ]
        for container in containers:
            if self.chance(0.25):
                container["definition"] = f"select {self.pick(['*', 'id'])} from {self.pick(self.tables)}"
        body = {"containers": containers, "time": at(self.minute()), "complete": self.chance(0.7)}
        self.requests.append(("PUT", f"/datastores/{self.me}/inventory", body))

    def publication(self):
        def asset():
            ref = dataset(self.homes[0], self.pick(self.tables))
            definition = {"definition": f"select {self.pick(['*', 'amount'])} from {self.pick(self.tables)}"}
            return ref | self.pick(
                [definition, definition, {"stands_for": [self.ref()]}, {"tier": 3, "inputs": [self.ref()]}]
            )

        pair = {"upstream": self.pick(FIELDS), "downstream": self.pick(FIELDS)}
        connections = [{"upstream": self.ref(), "downstream": self.ref(), "fields": [pair]} for _ in range(2)]
        body = {
            "connections": connections,
            "assets": [asset(), asset()],
            "time": at(self.minute()),
            "complete": self.chance(0.8),
        }
        self.requests.append(("PUT", f"/publications/{self.pick(['catalog', 'dbt', 'bi'])}/{self.me}", body))

    def edits(self):
        ends = {
            "upstream": dataset(f"sheet://{self.me}", "budget"),
            "downstream": dataset(self.homes[2], "d.gold.manual"),
        }
        self.requests += [
            ("POST", "/connections", ends | {"fields": [{"upstream": "Plan", "downstream": "amount"}]}),
            ("PUT", f"/datastores/{self.me}/computed/d.s.sum", {"sql": f"select * from {self.pick(self.tables)}"}),
            ("POST", "/exclusions", {"reason": "CI", "datasets": {"namespace": self.homes[2], "name": "d.s.e*"}}),
            ("POST", "/exclusions", {"reason": "noise", "jobs": {"namespace": "etl", "name": f"{self.me}-5"}}),
            ("POST", "/exclusions", {"reason": "reused", "alias": dataset(f"s3://{self.me}", "wh/z")}),
        ]

    def deliver(self, server, order):
        """`order` is a source of randomness, or None to send each thing once and as it was made."""
        me = self.me
        registrations = [
            ("POST", "/datastores", {"name": me, "namespaces": [self.homes[0], self.homes[2]], "database": "d"}),
            (
                "POST",
                "/datastores",
                {"name": f"{me}-gold", "namespaces": self.homes[:1], "database": "d", "schema": "gold"},
            ),
            ("POST", "/datastores", {"name": f"{me}-lake", "namespaces": [f"s3://{me}"], "path": "wh/x"}),
        ]
        items = [("event", one) for one in self.events] + [("statement", one) for one in self.statements]
        items += [("request", one) for one in self.requests]
        if order:
            items += [item for item in order.sample(items, len(items) // 4) if "exclusions" not in str(item)]
            order.shuffle(items)
            # Like goes with like for a while, so that batches of all sizes form.
            items = [
                item for at_ in range(0, len(items), 25) for item in sorted(items[at_ : at_ + 25], key=lambda i: i[0])
            ]
            passing = {"name": f"{me}-passing", "namespaces": [self.homes[2], f"s3://{me}"]}
            detours = [("POST", "/datastores", passing), ("DELETE", f"/datastores/{me}-passing", None)]
            for place, request in zip(
                sorted(order.sample(range(len(items)), 4)), registrations[1:] + detours, strict=True
            ):
                items.insert(place, ("request", request))
            first_use = next(
                n for n, (kind, one) in enumerate(items) if kind == "statement" or f"/datastores/{me}/" in str(one)
            )
            items.insert(order.randint(0, first_use), ("request", registrations[0]))
        else:
            items = [("request", request) for request in registrations] + items
        for kind, group in groupby(items, key=lambda item: item[0]):
            rest = [one for _, one in group]
            while rest:
                size = 1 if kind == "request" else order.choice([1, 3, 100]) if order else len(rest)
                batch, rest = rest[:size], rest[size:]
                if kind == "event":
                    assert server.write("POST", "/lineage/batch", batch)["status"] == "success"
                else:
                    server.history(me, *batch) if kind == "statement" else server.write(*batch[0])
                if order and order.random() < 0.2:
                    overview(server)  # so that the server has much to remember, and to forget


def overview(server):
    graph = server.get("/connections", fields="true", limit=1000)
    for asset in graph["assets"][-1:]:
        server.get(f"/assets/{asset['id']}/graph", depth=9)
    return server.get("/coverage")


def picture(server, me):
    """All that can be read about one world, with names in place of ids and without the clock's own times."""
    assets = [
        server.write("GET", f"/assets/{a['id']}") for a in server.items("/assets", limit=1000) if me in a["namespace"]
    ]
    names = {asset["id"]: f"{asset['namespace']} {asset['name']}" for asset in assets}
    runs = [run for run in server.items("/runs", limit=1000) if me in run["job"]["name"]]

    def plain(value, key=None):
        if isinstance(value, dict):
            return {k: plain(v, k) for k, v in value.items() if k not in ("id", "ends")}
        if key in ("inputs", "outputs"):
            return sorted(names.get(one, "retired") for one in value)
        if isinstance(value, list):
            return [plain(one) for one in value]
        if key in ("upstream", "downstream", "asset") and value and value.isdigit():
            return names.get(value, "retired")
        return "now" if key in ("first_seen", "last_seen") and value and not value.startswith("2026-03-01") else value

    gaps = [
        gap for gap in server.items("/gaps", limit=1000) if gap["asset"] in names or me in json.dumps(gap["source"])
    ]
    found = {"assets": assets, "runs": runs, "gaps": gaps}
    if coverage := overview(server)["by_datastore"].get(me):
        found["coverage"] = [coverage]
        found["impact"] = [
            [
                asset["name"],
                sorted(one["asset"]["name"] for one in server.write("GET", f"/assets/{asset['id']}/impact")["items"]),
            ]
            for asset in assets
            if asset["name"].endswith(("a", "x"))
        ]
    for moment in ({}, {"as_of": at(12)}, {"as_of": at(27)}):
        pages = list(server.pages("/connections", fields="true", limit=1000, **moment))
        mine = {asset["id"] for page in pages for asset in page["assets"] if me in asset["namespace"]}
        found[f"connections {moment}"] = [c for page in pages for c in page["connections"] if c["downstream"] in mine]
    return {part: sorted(json.dumps(plain(one), sort_keys=True) for one in items) for part, items in found.items()}


def assert_same(one, other):
    for part in one:
        only_one, only_other = sorted(set(one[part]) - set(other[part])), sorted(set(other[part]) - set(one[part]))
        assert one[part] == other[part], "\n".join([part, *only_one[:3], "against", *only_other[:3]])
