"""The short way to build a connection gives what weighing its evidence does."""

import random
from datetime import datetime

from headwater.backend.compute.sql_workers import SqlWorkerPool
from headwater.backend.query.agreed_connections import AgreedConnections
from headwater.backend.query.cache import CachingDatabase, QueryCache
from headwater.backend.query.connections import connections_by_pair
from headwater.backend.query.evidence_reader import EvidenceFilter, EvidenceReader
from headwater.backend.query.incoming_evidence import incoming_evidence
from headwater.backend.store.database import Database
from headwater.model.settings import Limits
from tests.support.events import at, derived, event, job_event


def random_event(rng, t, me, minute):
    """Several jobs write each table, and their runs complete, fail or only start, with the usual fields or others."""
    number = rng.randrange(14)
    inputs = [t("a"), t("b")] if rng.random() < 0.85 else [t("a")]
    output = rng.choice([*[derived(t(f"t{number}"), x=[(one, "x") for one in inputs])] * 5, t(f"t{number}")])
    output = derived(output, y=[(t("a"), "y")]) if rng.random() < 0.1 else output
    options = {"job": f"{me}-{number}-{rng.random() < 0.2}", "minute": minute}
    if rng.random() < 0.1:
        return job_event(inputs, [output], **options)
    return event(inputs, [output], rng.choice(["COMPLETE", "COMPLETE", "FAIL", "START"]), **options)


async def test_agreed_connections_equal_weighed_ones_under_every_filter(hw, t, me):
    rng, short_ways = random.Random(1), 0
    filters = [EvidenceFilter(), EvidenceFilter(source="job"), EvidenceFilter(datetime.fromisoformat(at(12)))]
    async with Database.opened(hw.database_url, 1) as plain:
        database = CachingDatabase(plain, QueryCache(), SqlWorkerPool(Limits(), 1), Limits())
        for start in (0, 20, 40):
            hw.write("POST", "/lineage/batch", [random_event(rng, t, me, start + n) for n in range(20)])
            pairs = [(int(one["upstream"]), int(one["downstream"])) for one in hw.connections(me).values()]
            for selected, fields in ((one, fields) for one in filters for fields in (False, True)):
                async with database.snapshot() as snapshot:
                    db = snapshot.at(selected.as_of)
                    reader = await EvidenceReader.read(db, pairs, selected, fields=fields)
                    weighed = await reader.for_each(pairs, reader.weigh_evidence)
                    expected = {pair: one for pair, one in weighed.items() if one}
                    assert await connections_by_pair(db, pairs, selected, fields=fields) == expected
                    assert await reader.connections(pairs) == expected
                    incoming = await incoming_evidence(db, (down for _, down in pairs), fields=fields)
                    agreed = AgreedConnections(incoming, reader.templates, ()).build(pairs if fields else ())
                    short_ways += sum(
                        bool(one and len(incoming[pair[1]].templates) > 1) for pair, one in agreed.items()
                    )
    assert short_ways > 20


def test_a_repeat_moves_the_dates_of_every_table_that_its_job_writes(hw, t, me):
    """One table is read after each run and the other is not, so what was built for the two is of different ages."""

    def last_seen(table, **query):
        (connection,) = hw.about(t(table), "graph", **query, direction="upstream")["connections"]
        assert ("jobs" in connection) == ("jobs" in query)
        return connection["last_seen"]

    for minute in range(4):
        hw.emit(event([t("a")], [t("often"), t("seldom")], job=me, minute=minute))
        assert last_seen("often", jobs="true") == last_seen("often") == at(minute)
        if minute in (0, 3):
            graph = hw.about(t("a"), "graph")
            assert [connection["last_seen"] for connection in graph["connections"]] == [at(minute)] * 2
            assert last_seen("seldom") == at(minute)
