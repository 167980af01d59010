"""Fields get tags from every source, and the tags follow values."""

import random
from datetime import UTC, datetime
from itertools import pairwise
from urllib.parse import urlencode

import asyncpg
import pytest
from click.testing import CliRunner

from headwater.cli.main import main
from tests.support import dbt
from tests.support.events import dataset, dataset_event, day, event, facets, schema, task
from tests.support.syncing import command


def short(asset):
    return asset["name"].rpartition(".")[2]


def holders(hw, tag, **query):
    return {f"{short(item['asset'])}.{item['name']}" for item in hw.items("/fields", tag=tag, **query)}


@pytest.fixture
def label(mark):
    """`label("a.email", tags=[...])` edits one field, and returns it."""

    def edit(field, **change):
        table, _, name = field.partition(".")
        fields = mark(table, fields={name: change})["fields"]
        return next((one for one in fields if one["name"].lower() == name.lower()), None)

    return edit


class RandomWarehouse:
    """Tables that feed each other at random, in cycles too, with the true flow of each plain column and member."""

    SCALARS, LEAVES = ("p", "q", "r"), ("p", "q", "r", "s.x", "s.y")

    def __init__(self, seed, project, size=12):
        self.rng, self.project, self.tables = random.Random(seed), project, [f"t{n}" for n in range(size)]
        self.flows, self.connected, self.opaque, self.events = set(), set(), set(), []
        for number in range(size * 3 // 2):
            self._add_job(f"{project}-{number}", *self.rng.sample(self.tables, 3))
        for number in range(3):
            if (pair := tuple(self.rng.sample(self.tables, 2))) not in self.connected:
                self.opaque.add(pair)
                self.events.append(event([self.ref(pair[0])], [self.ref(pair[1])], job=f"{project}-script{number}"))

    def ref(self, table):
        return dataset("bigquery", f"{self.project}.d.{table}")

    def _scalar(self):
        """Return an expression over the table `a`, and the leaves whose values it passes on."""
        x, y = self.rng.sample(self.LEAVES, 2)
        # Field lineage does not say which of one struct's members is only a condition, so none is used as one.
        test = self.rng.choice([name for name in self.SCALARS if name != y]) if "." in y else x
        return self.rng.choice([
            (f"a.{x}", [x]),
            (f"concat(lower(a.{x}), a.{y})", [x, y]),
            (f"max(a.{y}) over (partition by a.{test})", [y]),
            (f"cast(count(a.{x}) over () as string)", []),
            (f"concat(count(a.{x}) over (), a.{y})", [y]),
            (f"concat(count(a.{x}) over (), a.{x})", [x]),
            (f"case when a.{test} = '' then a.{y} end", [y]),
            ("format('%t', a.s)", ["s.x", "s.y"]),
        ])  # fmt: skip

    def _add_job(self, job, target, source, joined):
        columns, expressions = self.rng.sample([*self.SCALARS, "s"], 3), []
        for column in columns:
            if column != "s":
                expression, *feeding = self._scalar()
                leaves = [column]
            elif self.rng.random() < 0.5:
                expression, leaves, feeding = "a.s", ["s.x", "s.y"], [["s.x"], ["s.y"]]
            else:
                x, y = self.rng.sample(self.LEAVES, 2)
                expression, leaves, feeding = f"struct(a.{x} as x, upper(a.{y}) as y)", ["s.x", "s.y"], [[x], [y]]
            expressions.append(expression)
            for leaf, inputs in zip(leaves, feeding, strict=True):
                self.flows |= {((source, one), (target, leaf)) for one in inputs}
        self.connected |= {(source, target), (joined, target)}
        sql = f"""insert into {self.project}.d.{target} ({", ".join(columns)}) select {", ".join(expressions)}
            from {self.project}.d.{source} a join {self.project}.d.{joined} b on a.p = b.q where b.r > a.s.x"""
        self.events.append(task(sql, [self.ref(source), self.ref(joined)], self.ref(target), job, day(1)))

    def leaves_of(self, table, name):
        return {(table, leaf) for leaf in self.LEAVES if f"{leaf}.".startswith(f"{name}.")}

    def reach(self, origins, stops):
        """Return the leaves that hold a tag and the tables that may, by adding to them until nothing changes."""
        held, possible = origins - stops, set()
        for _ in range(len(self.tables) * len(self.LEAVES)):
            held |= {down for up, down in self.flows if up in held} - stops
            possible |= {down for up, down in self.opaque if up in possible | {table for table, _ in held}}
            possible |= {down[0] for up, down in self.flows if up[0] in possible}
        return held, possible

    def impact(self, origin):
        """Return the tables that a leaf's values may reach. Past missing lineage, impact follows fields again."""
        held = {origin}
        for _ in range(len(self.tables) * len(self.LEAVES)):
            held |= {down for up, down in self.flows if up in held}
            tables = {table for table, _ in held}
            held |= {(down, leaf) for up, down in self.opaque if up in tables for leaf in self.LEAVES}
        return tables - {origin[0]}


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 20))])
async def test_tags_reach_what_a_brute_force_walk_reaches(hw, me, seed):
    warehouse = RandomWarehouse(seed, me)
    hw.register(me, "bigquery", database=me)
    fields = [{"name": name, "nested": "." in name} for name in ("p", "q", "r", "s", "s.x", "s.y")]
    containers = [{"name": warehouse.ref(table)["name"], "fields": fields} for table in warehouse.tables]
    hw.write("PUT", f"/datastores/{me}/inventory", {"containers": containers, "time": day(0)})
    hw.write("POST", "/lineage/batch", warehouse.events)
    ids = {short(asset): asset["id"] for asset in hw.items("/assets", datastore=me)}
    names = {id_: name for name, id_ in ids.items()}

    def edit(leaf, **change):
        hw.write("PATCH", f"/assets/{ids[leaf[0]]}", {"fields": {leaf[1]: change}})

    def leaves(items):
        return {leaf for item in items for leaf in warehouse.leaves_of(short(item["asset"]), item["name"])}

    origins = set(warehouse.rng.sample(sorted({up for up, _ in warehouse.flows}), 4))
    for origin in origins:
        edit(origin, tags=[me])
        impact = hw.get(f"/assets/{ids[origin[0]]}/impact", field=origin[1], values="true")["items"]
        held, _ = warehouse.reach({origin}, set())
        assert {short(i["asset"]) for i in impact if i["certain"]} == {table for table, _ in held} - {origin[0]}
        assert {short(i["asset"]) for i in impact} == warehouse.impact(origin)
    inherited = warehouse.reach(origins, set())[0] - origins
    assert inherited and leaves(hw.items("/fields", tag=me)) == inherited | origins
    for stop in (stops := set(warehouse.rng.sample(sorted(inherited), min(2, len(inherited))))):
        edit(stop, stopped_tags={me: "hashed"})

    held, possible = warehouse.reach(origins, stops)
    answer = hw.get("/fields", tag=me, limit=1000)
    assert leaves(answer["items"]) == held and hw.items("/fields", tag=me, limit=3) == answer["items"]
    assert {short(holder["asset"]) for holder in answer["possible"]} == possible
    assert leaves(answer["stops"]) == stops & {down for up, down in warehouse.flows if up in held}
    for item in answer["items"]:
        path = [(names[step["asset"]], step["field"]) for step in item["path"]]
        assert path[0] in origins and path[-1] == (short(item["asset"]), item["name"])
        assert set(pairwise(path)) <= warehouse.flows and item["inherited"] == (path[-1] not in origins)
    for table in warehouse.tables[:4]:
        of_table = hw.get("/fields", asset=ids[table])
        assert leaves(of_table["items"]) == {leaf for leaf in held if leaf[0] == table}
        assert bool(of_table["possible"]) == (table in possible)

    # The answer is the same while the stored summaries are behind, which holding the writer's lock keeps them.
    connection = await asyncpg.connect(hw.database_url)
    async with connection.transaction():
        await connection.execute("SELECT pg_advisory_xact_lock(hashtext('headwater'), 2)")
        other = await asyncpg.connect(hw.database_url)
        behind = list(map(int, ids.values()))[::2]
        await other.execute("DELETE FROM connection_summary WHERE downstream = ANY ($1)", behind)
        await other.execute("INSERT INTO summary_queue (weight, assets) VALUES (1, $1)", behind)
        await other.close()
        assert hw.write("GET", f"/fields?{urlencode({'tag': me, 'limit': 1000})}") == answer
    await connection.close()


def test_tags_of_all_sources_add_up_and_each_source_can_take_back_its_own(hw, me, sql, ref, label):
    def inventory(number, *tags):
        table = {"name": "d.s.a", "fields": [{"name": "id"}, {"name": "email", "tags": tags}]}
        hw.write("PUT", f"/datastores/{me}/inventory", {"containers": [table], "time": day(number)})

    def run(number, job, *tags):
        facet = {"tags": [{"key": tag, "value": "true", "field": "EMAIL"} for tag in tags]}
        hw.emit(event([], [ref("a") | {"facets": facets(tags=facet)}], job=f"{me}-{job}", eventTime=day(number)))

    def publish(number, *tags):
        asset = ref("a") | {"fields": [{"name": "email", "description": "From dbt", "tags": tags}]}
        hw.write("PUT", f"/publications/dbt/{me}", {"assets": [asset], "time": day(number)})

    def email(**query):
        field = hw.get(f"/assets/{hw.asset(ref('a'))['id']}", **query)["fields"][-1]
        return sorted(field["tags"]), field["description"]

    publish(0, "dbt")
    inventory(1, "warehouse")
    run(1, "one", "first")
    run(1, "two", "second")
    assert email() == (["dbt", "first", "second", "warehouse"], "From dbt")
    edited = label("a.Email", tags=[" person "], description="Where we write")
    assert (edited["added_tags"], len(edited["tags"]), edited["description"]) == (["person"], 5, "Where we write")
    inventory(2)
    run(2, "one")
    assert email() == (["dbt", "person", "second"], "Where we write")
    run(3, "one", "first")
    label("a.email", description=None)
    assert email() == (["dbt", "first", "person", "second"], "From dbt")
    assert sorted(label("a.email", tags=None, stopped_tags={"DBT": "It is wrong"})["tags"]) == ["first", "second"]
    assert "a.email" in holders(hw, "warehouse", as_of=day(1, 5)) - holders(hw, "warehouse")
    before = email()
    hw.write("POST", "/rebuild")
    assert email() == before


def test_dbt_and_dataset_events_give_tags(hw, me, sql, ref, tmp_path):
    columns = {"email": {"tags": [me]}, "phone": {"config": {"tags": [f"{me}=phone"]}}, "id": {}}
    manifest = dbt.manifest(
        dbt.model("a", "select 1 as id, 'x' as email, 'y' as phone", columns=columns),
        dbt.model("b", "select phone as line, id from d.s.a"),
        project=me,
    )
    dbt.save(tmp_path, manifest=manifest, catalog=dbt.catalog(manifest, a="id email phone"))
    assert CliRunner().invoke(main, ["load", str(tmp_path), "--datastore", me, "--url", hw.url]).exit_code == 0
    facet = facets(tags={"tags": [{"key": me.upper(), "value": "id", "field": "id"}]})
    hw.emit(dataset_event(ref("b") | {"facets": facet}))
    assert holders(hw, me) == {"a.email", "a.phone", "b.line", "b.id"}
    assert holders(hw, f"{me}=Phone") == {"a.phone", "b.line"}
    counts = [(item["tag"], item["fields"]) for item in hw.items("/tags") if me in item["tag"].lower()]
    assert counts == [(me, 1), (f"{me.upper()}=id", 1), (f"{me}=phone", 1)]


def test_a_member_of_json_has_its_own_tag_and_its_own_stop(hw, me, sql, label):
    hw.inventory(me, {"d.s.a": "id doc"}, time=day(0))
    sql(
        "create table b as select doc as copy, doc ->> 'email' as email, doc ->> 'plan' as plan from a",
        "create table c as select copy ->> 'email' as mail, copy ->> 'plan' as plan from b",
        time=day(1),
    )
    assert label("a.doc.email", tags=[me])["tags"] == [me]
    assert holders(hw, me) == {"a.doc.email", "b.copy.email", "b.email", "c.mail"}
    label("a.doc", tags=[me])
    label("b.copy.plan", stopped_tags={me: "It names a price list"})
    assert holders(hw, me) == {"a.doc", "a.doc.email", "b.copy", "b.email", "b.plan", "c.mail"}


def test_a_deploy_ends_a_tags_path_and_a_dropped_column_leaves_its_copies_tagged(hw, me, sql, label):
    hw.inventory(me, {"d.s.a": "id email", "d.s.x": "id code"}, time=day(0))
    sql("create table b as select email as v from a", "create table kept as select email from a", time=day(1))
    label("a.email", tags=[me])
    assert holders(hw, me) == {"a.email", "b.v", "kept.email"}
    sql("drop table b; create table b as select code as v from x", "alter table a drop column email", time=day(5))
    assert holders(hw, me) == {"kept.email"}
    assert [item["stale"] for item in hw.items("/fields", tag=me, stale="true")] == [False, True]
    label("a.email", tags=None)
    assert holders(hw, me) == set()


@pytest.mark.parametrize("source", ["inventory", "facet"])
def test_copies_keep_a_sources_tag_once_its_column_or_table_is_dropped(hw, me, sql, ref, source):
    def publish(number, **tables):
        """The column `email` is tagged, and on day 0 so is `id`."""
        tagged = ("email", "id") if number == 0 else ("email",)
        containers = []
        for table, names in tables.items():
            own = [name for name in names.split() if name in tagged and table in "ab"]
            fields = [{"name": name, "tags": [me] * (name in own and source == "inventory")} for name in names.split()]
            containers.append({"name": f"d.s.{table}", "type": "table", "fields": fields})
            if source == "facet" and table in "ab":
                tags = [{"key": "loaded"}, *({"key": me, "field": name} for name in own)]
                output = ref(table) | {"facets": facets(tags={"tags": tags})}
                hw.emit(event([], [output], job=f"{me}-{table}", eventTime=day(number, -1)))
        hw.write("PUT", f"/datastores/{me}/inventory", {"containers": containers, "time": day(number)})

    publish(0, a="id email", b="id email")
    sql("create table x as select * from a", "create table y as select * from b", time=day(1))
    publish(2, a="id email", b="id email", x="id email", y="id email")
    assert holders(hw, me) == {"a.email", "b.email", "x.email", "y.email"}
    publish(3, a="id", x="id email", y="id email")
    found = hw.items("/fields", tag=me)
    assert {(short(one["asset"]), one["name"]) for one in found if not one["asset"]["missing"]} == {
        ("x", "email"),
        ("y", "email"),
    }


@pytest.mark.parametrize("source", ["facet", "catalog"])
@pytest.mark.parametrize("drop", ["inventory", "sql"])
@pytest.mark.parametrize("whole", [False, True], ids=["column", "table"])
def test_a_tag_that_was_withdrawn_before_a_drop_stays_withdrawn(hw, me, sql, ref, source, drop, whole):
    def tag(number, *names):
        if source == "facet":
            tags = [{"key": "loaded"}, *({"key": me, "field": name} for name in names)]
            hw.emit(event([], [ref("a") | {"facets": facets(tags={"tags": tags})}], job=me, eventTime=day(number)))
        else:
            asset = ref("a") | {"fields": [{"name": name, "tags": [me]} for name in names], "fields_complete": False}
            hw.write("PUT", f"/publications/catalog/{me}", {"assets": [asset], "time": day(number)})

    def copies(**query):
        return {name for name in holders(hw, me, **query) if name.startswith("x.")}

    tables = {"d.s.a": "id email phone", "d.s.x": "id email phone"}
    hw.inventory(me, tables, time=day(0))
    sql("insert into x select * from a", time=day(0, 5))
    # The source says the same on the first day as on the third, so its first and last dates alone would not tell.
    for number, names in ((1, ["phone"]), (2, ["email", "phone"]), (3, ["phone"])):
        tag(number, *names)
    assert copies() == {"x.phone"}
    if drop == "sql":
        sql("drop table a" if whole else "alter table a drop column email, drop column phone", time=day(5))
    else:
        hw.inventory(me, tables, time=day(4))
        hw.inventory(me, {"d.s.x": tables["d.s.x"]} if whole else tables | {"d.s.a": "id"}, time=day(5))
    assert copies() == {"x.phone"}
    if not whole:  # Newer evidence of a table would bring it back.
        tag(6, "phone")
        tag(7)
        assert copies() == copies(as_of=day(5, 5)) == {"x.phone"}
    assert copies(as_of=day(2, 5)) == {"x.email", "x.phone"}


def test_a_later_answer_follows_each_change_to_what_an_earlier_one_read(hw, me, sql, ref, label):
    def answers():
        found = hw.get("/fields", tag=me)
        impact = hw.about(ref("a"), "impact", field="email", values="true")["items"]
        fields = {f"{short(item['asset'])}.{name}" for item in impact if not item["stale"] for name in item["fields"]}
        return holders(hw, me) - {"a.email"}, {short(one["asset"]) for one in found["possible"]}, fields

    def load(source, number):
        sql(f"create or replace table c as select {source}.v as w from {source}", time=day(number))

    hw.inventory(me, {"d.s.a": "id email", "d.s.x": "v"}, time=day(0))
    sql("create table b as select email as v from a", "create table ids as select id from a", time=day(1))
    label("a.email", tags=[me])
    assert answers() == ({"b.v"}, set(), {"b.v"})
    load("b", 2)
    assert answers() == ({"b.v", "c.w"}, set(), {"b.v", "c.w"})
    load("x", 3)
    assert answers() == ({"b.v"}, set(), {"b.v"})
    load("b", 4)  # This only repeats a statement, and still makes the connection current again.
    assert answers() == ({"b.v", "c.w"}, set(), {"b.v", "c.w"})
    sql("insert into ids select mystery.* from mystery", time=day(5))
    assert answers() == ({"b.v", "c.w"}, {"ids"}, {"b.v", "c.w", "ids.id"})
    # Excluding a gap changes no summary.
    for gap in hw.items("/gaps", asset=hw.asset(ref("ids"))["id"]):
        hw.write("POST", "/exclusions", {"gap": gap["id"], "reason": "It has no personal data"})
    assert answers() == ({"b.v", "c.w"}, set(), {"b.v", "c.w"})
    connection = f"{hw.asset(ref('a'))['id']}-{hw.asset(ref('b'))['id']}"
    hw.write("POST", "/exclusions", {"connection": connection, "reason": "It is wrong"})
    assert answers() == (set(), set(), set())


def test_a_table_may_hold_a_tag_under_a_new_name_until_someone_settles_it(hw, me, sql, label):
    def possible():
        return {short(one["asset"]) for one in hw.get("/fields", tag=me)["possible"]}

    hw.inventory(me, {"d.s.a": "id email"}, time=day(0))
    sql(*(f"create table {name} as select * from a" for name in ("renamed", "hashed", "cut")), time=day(1))
    label("a.email", tags=[me])
    sql("alter table renamed rename column email to mail", "alter table cut drop column email", time=day(2))
    sql("alter table hashed drop column email, add column digest text", time=day(2))
    sql("alter table renamed rename column mail to address", "alter table cut add column n int", time=day(3))
    sql("create table copy as select address from renamed", time=day(4))
    assert (holders(hw, me), possible()) == ({"a.email"}, {"renamed", "copy", "hashed"})
    label("renamed.address", tags=[me])
    label("hashed.digest", stopped_tags={me: "It is a hash"})
    assert (holders(hw, me), possible()) == ({"a.email", "renamed.address", "copy.address"}, set())


def test_a_stop_says_if_its_fields_formula_has_changed_since(hw, me, sql, label):
    def changes():
        return [stop["formula_changed_at"] for stop in hw.get("/fields", tag=me)["stops"]]

    hw.inventory(me, {"d.s.a": "id email"}, time=day(0))
    build = "drop table if exists b; create table b as select {} as n, {} as digest from a"
    sql(build.format("id", "md5(email)"), time=day(1))
    sql(build.format("id", "sha256(email)"), time=day(2))
    label("a.email", tags=[me])
    label("b.digest", stopped_tags={me: "It is a hash"})
    sql(build.format("id + 1", "sha256(email)"), time=datetime.now(UTC).isoformat())
    assert changes() == [None]
    sql(build.format("id + 1", "lower(email)"), time=(deployed := datetime.now(UTC)).isoformat())
    assert list(map(datetime.fromisoformat, changes())) == [deployed]
    assert "formula changed" in command(hw, "tag", "find", me).output
    label("b.digest", stopped_tags={me: "It is a hash"})
    assert changes() == [None]


def test_a_count_that_spark_reports_passes_no_tag(hw, me, ref, label):
    def column(masking):
        how = {"type": "DIRECT", "subtype": "AGGREGATION", "description": "", "masking": masking}
        return {"inputFields": [ref("a") | {"field": "email", "transformations": [how]}]}

    lineage = facets(columnLineage={"fields": {"people": column(True), "last": column(False)}})
    hw.emit(event([ref("a")], [ref("b") | {"facets": lineage}]))
    label("a.email", tags=[me])
    assert holders(hw, me) == {"a.email", "b.last"}
    assert [item["fields"] for item in hw.about(ref("a"), "impact", values="true")["items"]] == [["last"]]


def test_a_bad_edit_names_its_cause_and_changes_nothing(hw, me, ref):
    hw.emit(event([], [ref("a") | {"facets": facets(schema=schema("id", "email"))}]))
    before = hw.asset(ref("a"))
    for fields, cause in (
        ({"emial": {"tags": [me]}}, "the nearest are email"),
        ({"email": {"tags": [" "]}}, "is blank"),
        ({"email": {"tag": [me]}}, "unknown field `tag`"),
        ({"email": {"stopped_tags": {me: " "}}}, "say why"),
        ({"email": {"tags": [me]}, "EMAIL": {}}, "listed twice"),
    ):
        status, problem = hw.send(
            "PATCH", f"/assets/{before['id']}", {"tier": 1, "fields": {"id": {"tags": [me]}} | fields}
        )
        assert status in (400, 422) and cause in problem["detail"], problem
    assert hw.asset(ref("a")) == before
    assert "give a tag" in hw.send("GET", "/fields")[1]["detail"]
    note = "Loaded from postgres://loader:hunter2hunter2@db/x"
    answer = hw.write(
        "PATCH", f"/assets/{before['id']}", {"fields": {"id": {"description": note, "stopped_tags": {me: note}}}}
    )
    assert "hunter2" not in str(answer) + str(hw.items("/audit"))


def test_the_commands_tag_find_stop_and_resume(hw, me, sql, connect):
    def run(*arguments, exit_code=0):
        hw.settle()
        result = CliRunner().invoke(main, ["tag", *arguments, "--url", hw.url])
        assert result.exit_code == exit_code, result.output
        return result.output

    sql("create table b as select md5(email) as digest from a", "create table c as select digest from b")
    connect("a>extract")
    run("add", me, "a.email", "--datastore", me)
    found = run("find", me)
    assert "d.s.c.digest" in found and "3 fields in 3 assets." in found and "d.s.a.email > d.s.extract" in found
    assert "d.s.a.email > d.s.b.digest > d.s.c.digest" in run("find", me, "--format", "csv")
    assert "perhaps" in run("find", me, "--format", "mermaid") and me in run("list")
    assert "tag stop" in run("remove", me, "b.digest", "--datastore", me, exit_code=1)
    run("stop", me, "b.digest", "--reason", "salted hash", "--datastore", me)
    assert "salted hash" in run("find", me) and holders(hw, me) == {"a.email"}
    run("resume", me, "b.digest", "--datastore", me)
    assert "1 field in 1 asset." in run("find", "--asset", "c", "--datastore", me)
    run("remove", me, "a.email", "--datastore", me)
    assert "No tagged field" in run("find", me)
