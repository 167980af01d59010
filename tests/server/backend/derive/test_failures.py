"""Work that fails is set aside alone, and an outage sets nothing aside. The faults are real triggers and locks."""

import asyncio
import json

import asyncpg
import pytest

from tests.support.events import at, dataset, event, schema
from tests.support.server import Server

RAISE = "RAISE 'cannot reach postgres://etl:hunter2@db/shop'"


async def sql(server, text):
    connection = await asyncpg.connect(server.database_url)
    try:
        return await connection.execute(text)
    finally:
        await connection.close()


async def add_fault(server, table, condition, action=RAISE):
    """Make each write to a table run `action` for the rows that meet a condition."""
    await sql(
        server,
        f"""
        CREATE FUNCTION fault_{table}() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN IF {condition} THEN {action}; END IF; RETURN NEW; END $$;
        CREATE TRIGGER fault BEFORE INSERT ON {table} FOR EACH ROW EXECUTE FUNCTION fault_{table}();
        """,
    )


async def remove_faults(server, *tables):
    await sql(server, "".join(f"DROP FUNCTION fault_{table} CASCADE;" for table in tables))


async def with_statement_timeout(url):
    connection = await asyncpg.connect(url)
    name = await connection.fetchval("SELECT current_database()")
    await connection.execute(f"ALTER DATABASE {name} SET statement_timeout = '1s'")
    await connection.close()


def written(server):
    return {downstream.removeprefix("d.s.") for _, downstream in server.connections()}


def failures(server):
    return sorted(item["description"] for item in server.items("/failed-work"))


async def test_one_event_session_declaration_and_template_are_each_set_aside_alone(fresh, t, pg):
    fresh.register("shop", pg)
    await add_fault(fresh, "job", "NEW.name = 'bad_event'")
    await add_fault(fresh, "name", "NEW.name = 'd.s.bad_template'")
    await add_fault(fresh, "occurrence", f"NEW.first_at = '{at(77)}'")
    await add_fault(fresh, "template", "NEW.name = 'bad_catalog'")
    events = [event([t("a")], [t(f"e{n}")], job=f"job{n}") for n in range(100)]
    events[40:40] = [event([t("a")], [t("bad_event")], job="bad_event"), event([t("a")], [t("bad_template")], job="j")]
    fresh.write("POST", "/lineage/batch", events)
    statements = [{"sql": f"insert into h{n} select * from a", "id": f"q{n}", "time": at(70 + n)} for n in range(20)]
    fresh.history("shop", *statements, database="d", schema="s")
    for name in ("bad_catalog", "catalog"):
        fresh.write(
            "PUT", f"/publications/catalog/{name}", {"connections": [{"upstream": t("a"), "downstream": t(name)}]}
        )

    bad = {"bad_event", "bad_template", "h7", "bad_catalog"}
    everything = {f"e{n}" for n in range(100)} | {f"h{n}" for n in range(20)} | bad | {"catalog"}
    assert written(fresh) == everything - bad
    listed = fresh.items("/failed-work", limit=3)
    assert len(listed) == 4
    for words in ("of job bad_event", "lineage of job j ", "session of query q7", "of catalog bad_catalog"):
        assert sum(words in item["description"] for item in listed) == 1, listed
    assert all("cannot reach" in item["reason"] for item in listed)
    assert "hunter2" not in json.dumps(listed) + fresh.output
    status = fresh.get("/status")
    assert (status["pending"], status["failed_work"], status["counts"]["events"]) == (0, 4, 102)
    assert b"headwater_failed_work 4.0" in fresh.send("GET", "/metrics", prefix="")[1]
    shown = fresh.cli("status")
    assert shown.returncode == 1 and "of job bad_event" in shown.stdout

    await remove_faults(fresh, "job", "occurrence")
    (first,) = (item["id"] for item in listed if "bad_event" in item["description"])
    result = fresh.cli("retry", first)
    assert (result.returncode, result.stdout) == (0, "Retried 1, and 0 failed again.\n")
    assert "3 in all" in result.stderr
    assert fresh.send("POST", f"/failed-work/{first}/retry")[0] == 404
    assert fresh.write("POST", "/failed-work/retry") == {"retried": 3}
    assert written(fresh) == everything - {"bad_template", "bad_catalog"}
    assert len(failures(fresh)) == 2

    await remove_faults(fresh, "name", "template")
    fresh.write("POST", "/rebuild")
    assert (written(fresh), failures(fresh)) == (everything, [])


@pytest.mark.slow
async def test_a_rebuild_after_a_purge_sets_aside_only_the_run_at_fault(fresh, t):
    jobs = ["bad", "erased", *(f"j{n}" for n in range(30))]
    fresh.write("POST", "/lineage/batch", [event([t("a")], [t(job)], job=job) for job in jobs])
    fresh.settle()
    await add_fault(fresh, "job", "NEW.name = 'bad'")
    fresh.write("POST", "/purge", {"namespace": "etl", "job": "erased"})
    assert written(fresh) == set(jobs[2:])
    (description,) = failures(fresh)
    assert "of job bad" in description and fresh.get("/status")["incomplete"] is None
    await remove_faults(fresh, "job")
    fresh.write("POST", "/failed-work/retry")
    assert (written(fresh), failures(fresh)) == (set(jobs) - {"erased"}, [])


@pytest.mark.slow
async def test_a_prune_keeps_the_input_of_failed_work(fresh, t, pg):
    fresh.register("shop", pg)
    fresh.emit(*(event([t("a")], [t("b")], job="j", run=f"run{n}", minute=n) for n in range(5)))
    fresh.settle()
    await add_fault(fresh, "occurrence", f"NEW.first_at = '{at(7)}'")
    await add_fault(fresh, "run", "NEW.run_id = 'run2'")
    fresh.emit(event([t("a")], [t("late")], job="j", run="run2", minute=3))
    fresh.history("shop", "insert into h select * from a", time=at(7), database="d", schema="s")
    assert len(failures(fresh)) == 2
    fresh.write("POST", "/prune", {"before": at(60)})
    assert fresh.get("/status")["counts"]["runs"] < 5
    await remove_faults(fresh, "occurrence", "run")
    fresh.write("POST", "/rebuild")
    assert (written(fresh), failures(fresh)) == ({"b", "late", "h"}, [])


@pytest.mark.slow
async def test_a_fault_that_passes_sets_nothing_aside(fresh, t):
    await sql(fresh, "CREATE SEQUENCE tries")
    await add_fault(fresh, "run", "nextval('tries') <= 2")
    fresh.emit(event([t("a")], [t("b")]))
    assert (written(fresh), failures(fresh)) == ({"b"}, [])


@pytest.fixture
async def impatient(new_database):
    """A server whose database has a `statement_timeout`."""
    server = Server(database_url=new_database())
    assert server.cli("migrate", "--database-url", server.database_url).returncode == 0
    await with_statement_timeout(server.database_url)
    with server:
        yield server


@pytest.mark.slow
async def test_a_query_that_times_out_is_set_aside_and_holds_up_nothing(impatient, t):
    await add_fault(impatient, "job", "NEW.name = 'slow'", "PERFORM pg_sleep(60)")
    jobs = ["slow", *(f"j{n}" for n in range(10))]
    impatient.write("POST", "/lineage/batch", [event([t("a")], [t(job)], job=job) for job in jobs])
    assert written(impatient) == set(jobs[1:])
    (failure,) = impatient.items("/failed-work")
    assert "job slow" in failure["description"] and "statement timeout" in failure["reason"]


@pytest.mark.slow
async def test_a_locked_table_or_a_lost_connection_sets_nothing_aside(impatient, t):
    async def until_the_writer_has_waited(times):
        while impatient.output.count("the graph must wait") < times:
            assert impatient.write("GET", "/status")["failed_work"] == 0
            await asyncio.sleep(0.05)

    locker = await asyncpg.connect(impatient.database_url)
    await add_fault(impatient, "job", "true", "PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(1)")
    impatient.emit(event([t("a")], [t("b")]))
    await until_the_writer_has_waited(4)
    async with locker.transaction():
        await locker.execute("SET LOCAL statement_timeout = 0; LOCK TABLE run")
        await until_the_writer_has_waited(impatient.output.count("the graph must wait") + 4)
    await locker.close()
    await remove_faults(impatient, "job")
    assert (written(impatient), failures(impatient)) == ({"b"}, [])


@pytest.mark.parametrize("huge", ["9" * 25, 10**25, 1e300, 2**64, -(2**63) - 1, str(-(10**25))])
def test_a_huge_number_leaves_its_event_usable(hw, t, me, pg, huge):
    fields = [{"name": "z", "ordinal_position": 1}, {"name": "y", "ordinal_position": huge}]
    output = dataset(pg, "d.s.b", schema={"fields": fields}, tags={"tags": [{"key": "size", "value": huge}]})
    output["outputFacets"] = {"outputStatistics": {"rowCount": huge, "size": huge}}
    hw.emit(event([t("a", schema=schema("x"))], [output], job=me))
    assert set(hw.connections(me)) == {("d.s.a", "d.s.b")}
    assert {field["name"] for field in hw.asset(t("b"))["fields"]} == {"y", "z"}
    assert hw.get("/status")["failed_work"] == 0
