"""What a server keeps in memory about the whole graph always equals what it would compute from nothing."""

import random
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

import msgspec
import pytest

from headwater.backend.compute.sql_workers import SqlWorkerPool
from headwater.backend.query import coverage, datastore_paths, groups, maps, ranking, tags, unused
from headwater.backend.query.cache import CachingDatabase, QueryCache, maintained
from headwater.backend.query.whole_graph import whole_graph
from headwater.backend.store.database import Database
from headwater.model.settings import Limits
from tests.support.events import checked, dataset, derived, event, schema

STORES = "abc"
TABLES = [f"{store}.s.t{number}" for store in (*STORES, "x") for number in range(4)]
NOW = datetime.now(UTC)


def ago(days):
    return (NOW - timedelta(days=days)).isoformat()


class ChangingWarehouse:
    """Makes one random change at a time, of every kind that can alter an answer about the whole graph."""

    def __init__(self, server, namespace, prefix, seed):
        self.server, self.namespace, self.prefix, self.rng = server, namespace, prefix, random.Random(seed)
        self.days, self.removable, self.has_extra_store = 170.0, [], False
        for store in STORES:
            server.register(prefix + store, namespace, database=store, landing=["t0"])
        for store in STORES[:2]:
            server.history(prefix + store, *({"sql": f"select 1 from {store}.s.z", "time": ago(n)} for n in (150, 1)))

    def tables(self, count):
        return [dataset(self.namespace, name) for name in self.rng.sample(TABLES, count)]

    def emit(self, inputs, outputs, job=None, **options):
        self.days -= 0.5
        job = f"{self.prefix}{job or self.rng.randrange(12)}"
        self.server.emit(event(inputs, outputs, job=job, eventTime=ago(self.days), **options))

    def post(self, path, body):
        status, answer = self.server.send("POST", path, body)
        assert status < 500, answer
        self.removable += [f"{path}/{answer['id']}"] if status < 300 else []

    def some_asset(self):
        return self.rng.choice(self.server.items("/assets", namespace=self.namespace) or [{"id": 0}])["id"]

    def run(self):
        output, *inputs = self.tables(3)
        sources = {name: [(self.rng.choice(inputs), self.rng.choice("pq"))] for name in "pq"}
        self.emit(inputs, [derived(output, **sources) if self.rng.random() < 0.7 else output])

    def replace(self):
        """Two such runs of one job leave the first one's connection stale, and a repeat revives it."""
        number = self.rng.randrange(2)
        source, output = (dataset(self.namespace, name) for name in (self.rng.choice(TABLES[:3]), TABLES[4 + number]))
        sql = f"create or replace table {output['name']} as select p, q from {source['name']}"
        self.emit([source], [output], job=f"replace{number}", sql=sql)

    def export(self):
        self.server.emit(
            event(self.tables(1), [], job=f"{self.prefix}export", eventTime=ago(self.rng.choice([2, 120])))
        )

    def check(self):
        self.emit([checked(table, unique=self.rng.random() < 0.3) for table in self.tables(3)], [])

    def read(self):
        name = self.rng.choice(TABLES[:8])
        self.server.history(self.prefix + name[0], {"sql": f"select p from {name}", "time": ago(3)})

    def unreadable_sql(self):
        self.server.history(
            f"{self.prefix}c", {"sql": f"insert into c.s.t1 (p) select * from {self.rng.choice(TABLES)}"}
        )

    def change_schema(self):
        fields = schema(*self.rng.choice(["pq", "p", ["p", "q", "_fivetran_synced"]]))
        self.emit([], [dataset(self.namespace, self.rng.choice(TABLES), schema=fields)])

    def connect(self):
        upstream, downstream = self.tables(2)
        self.post("/connections", {"upstream": upstream, "downstream": downstream})

    def publish(self):
        boards = [
            {"namespace": f"dashy://{self.prefix}", "name": name, "type": "dashboard", "inputs": self.tables(1)}
            for name in self.rng.sample("uvw", 2)
        ]
        self.server.write("PUT", f"/publications/bi/{self.prefix}", {"assets": boards})

    def edit(self):
        change = self.rng.choice([{"tier": 1}, {"tier": 2}, {"owners": ["ops"]}, {"tags": ["landing"]}])
        self.server.send("PATCH", f"/assets/{self.some_asset()}", change)

    def tag(self):
        self.server.send("PATCH", f"/assets/{self.some_asset()}", {"fields": {"p": {"tags": [self.prefix]}}})

    def merge(self):
        name, same_as = self.tables(2)
        self.post("/aliases", {"name": name, "same_as": same_as, "reason": "one table"})

    def exclude(self):
        self.post("/exclusions", {"datasets": self.tables(1)[0], "reason": "noise"})

    def undo(self):
        if self.removable:
            self.server.send("DELETE", self.removable.pop(self.rng.randrange(len(self.removable))))

    def register(self):
        if self.has_extra_store:
            self.server.write("DELETE", f"/datastores/{self.prefix}x")
        else:
            self.server.register(f"{self.prefix}x", self.namespace, database="x")
        self.has_extra_store ^= True

    def prune(self):
        self.server.write("POST", "/prune", {"before": ago(self.days + 2)})

    def purge(self):
        self.server.send("POST", "/purge", {"job": f"{self.prefix}{self.rng.randrange(12)}"})

    def rebuild(self):
        self.server.write("POST", "/rebuild")


def questions(prefix):
    """List routes, each with its query and the function that answers it."""
    first, second = prefix + "a", prefix + "b"
    return [
        ("/ranking", ranking.RankingQuery(), ranking.blast_radii),
        ("/coverage", coverage.CoverageQuery(), coverage.coverage_of),
        ("/coverage/external", coverage.ListQuery(), coverage.list_external),
        ("/coverage/unmanaged", coverage.ListQuery(), lambda db, q: coverage.list_containers(db, "unmanaged", q)),
        ("/unused", unused.UnusedQuery(), unused.list_unused),
        ("/fields", tags.FieldQuery(tag=prefix), tags.list_tagged_fields),
        ("/fields", tags.FieldQuery(tag=prefix, stale=True), tags.list_tagged_fields),
        (f"/datastores/{first}/map", maps.MapQuery(depth=9), lambda db, q: maps.map_of(db, first, q)),
        (f"/datastores/{second}/groups", groups.GroupQuery(), lambda db, q: groups.groups_of(db, second, q)),
        (
            f"/datastores/{first}/between/{second}",
            datastore_paths.BetweenQuery(),
            lambda db, q: datastore_paths.paths_between(db, first, second, q),
        ),
    ]


async def compare_after_each(server, pg, me, seed, steps):
    """A plain snapshot has no cache, so it computes every answer from nothing."""
    warehouse, answers = ChangingWarehouse(server, pg, me, seed), {}
    async with Database.opened(server.database_url, 1) as database:
        for number, step in enumerate(steps):
            getattr(warehouse, step)()
            server.settle()
            for path, query, answer in questions(me):
                given = {key: value for key, value in msgspec.structs.asdict(query).items() if value}
                kept = server.write("GET", f"{path}?{urlencode(given)}")
                async with database.snapshot() as db:
                    computed = msgspec.json.encode(await answer(db, query))
                assert kept == msgspec.json.decode(computed), (seed, number, step, path)
                answers.setdefault(path, set()).add(computed)
    return {path: len(different) for path, different in answers.items()}


_EDITS = "check read unreadable_sql change_schema connect publish edit tag merge exclude undo undo register export"


async def test_kept_answers_follow_each_kind_of_change(hw, pg, me):
    await compare_after_each(hw, pg, me, 1, f"run run replace run replace {_EDITS}".split())


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
async def test_kept_answers_follow_random_changes_prunes_purges_and_rebuilds(fresh, pg, me, seed):
    steps = f"run run run replace replace replace {_EDITS} prune purge rebuild".split() * 3
    random.Random(seed).shuffle(steps)
    different = await compare_after_each(fresh, pg, me, seed, ["run", "run", "run", "tag", *steps])
    assert min(different.values()) > 2, different


async def test_a_snapshot_that_is_older_than_the_kept_graph_goes_back_without_reading_it_all(hw, t, connect):
    updates = []

    async def note(_, changed):
        updates.append(changed is not None)
        return ["value"]

    async def links_from_a(db):
        await maintained(db, "noted", note)
        return len((await whole_graph(db)).downstreams[a])

    connect("a>b")
    a = int(hw.asset(t("a"))["id"])
    async with Database.opened(hw.database_url, 2) as plain:
        database = CachingDatabase(plain, QueryCache(), SqlWorkerPool(Limits(), 1), Limits())
        async with database.snapshot() as db:
            counts = [await links_from_a(db)]
        connect("a>c")
        hw.settle()
        async with database.snapshot() as older:
            await older.raw.execute("SELECT 1")
            connect("a>d")
            hw.settle()
            async with database.snapshot() as newer:
                counts += await links_from_a(newer), await links_from_a(older)
        async with database.snapshot() as db:
            counts.append(await links_from_a(db))
    assert (counts, updates) == ([1, 3, 2, 3], [False, True, True, True])
