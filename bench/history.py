"""Load an export of Snowflake's query history with `headwater load`, until it is fully applied."""

import argparse
import csv
import json
import random
import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from bench.peers import peer_ms
from bench.report import show
from bench.stage import peak_megabytes, staged
from headwater.client import Client

COLUMNS = ("ID", "CUSTOMER_ID", "AMOUNT", "STATUS", "UPDATED_AT")
SOURCES = 500


@dataclass(frozen=True)
class Task:
    """What one scheduled task runs in each of its sessions. `{n}` and `{day}` change from run to run."""

    statements: tuple[str, ...]
    reads: tuple[str, ...]
    writes: str


def task(number: int, chance: random.Random) -> Task:
    one, other = (f"DW.RAW.T{n}" for n in chance.sample(range(SOURCES), 2))
    target = f"DW.MART.M{number}"
    select = (
        "select a.id, b.customer_id, sum(a.amount * 1.{n}) as amount, max(b.status) as status,\n"
        f"    max(a.updated_at) as updated_at\nfrom {one} a join {other} b on a.id = b.id\n"
        "where a.updated_at >= '{day}' and b.status in ('paid', 'sent') and a.id > {n}\ngroup by 1, 2"
    )
    merge = (
        f"merge into {target} t using SOURCE s on t.id = s.id\n"
        "when matched then update set amount = s.amount, status = s.status\n"
        "when not matched then insert (id, amount, status) values (s.id, s.amount, s.status)"
    )
    kinds = (
        (f"insert into {target} ({', '.join(COLUMNS)})\n{select}",),
        (f"create or replace table {target} as\n{select}",),
        (merge.replace("SOURCE", f"({select})"),),
        ("create temporary table stage_{n} as\n" + select, merge.replace("SOURCE", "stage_{n}")),
    )
    (statements,) = chance.choices(kinds, (4, 3, 2, 1))
    return Task(tuple("/* run {n} */ " + sql for sql in statements), (one, other), target)


def tasks(shapes: int) -> list[Task]:
    chance, made = random.Random(1), list[Task]()
    while shapes > 0:
        made.append(task(len(made), chance))
        shapes -= len(made[-1].statements)
    return made


def rows(scheduled: list[Task], count: int) -> Iterator[tuple[object, ...]]:
    """Every statement writes, which is the costly case: plain reads are dropped on arrival."""
    start, session = datetime(2026, 1, 1, tzinfo=UTC), 0
    while count > 0:
        moment = start + timedelta(seconds=2 * session)
        for at, sql in enumerate(scheduled[session % len(scheduled)].statements):
            text = sql.format(n=session, day=moment.date())
            began = (moment + timedelta(seconds=at)).strftime("%Y-%m-%d %H:%M:%S.000 +0000")
            yield f"01b0-{session:08x}-{at}", text, "DW", "MART", 10**9 + session, "LOADER", "SUCCESS", began
            count -= 1
        session += 1


def write_export(path: Path, scheduled: list[Task], count: int) -> None:
    header = "QUERY_ID QUERY_TEXT DATABASE_NAME SCHEMA_NAME SESSION_ID USER_NAME EXECUTION_STATUS START_TIME"
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header.split())
        writer.writerows(rows(scheduled, count))


def write_cases(path: Path, scheduled: list[Task]) -> None:
    """A sample of the same statements, for a peer."""
    cases = [
        {
            "id": str(at),
            "dialect": "snowflake",
            "database": "DW",
            "schema": "MART",
            "sql": one.statements[0].format(n=at, day="2026-01-01"),
            "tables": dict.fromkeys((*one.reads, one.writes), COLUMNS),
            "expect": {"tables": [], "columns": [], "optional": [], "gap": False},  # it is timed, not scored
        }
        for at, one in enumerate(scheduled[:100])
    ]
    path.write_text("".join(json.dumps(case) + "\n" for case in cases))


def check(client: Client, scheduled: list[Task]) -> None:
    """A figure counts only if the graph is the true one."""
    drawn = set()
    for page in client.pages("/connections", fields=True):
        names = {asset["id"]: asset["name"] for asset in page["assets"]}
        drawn |= {(names[c["upstream"]], names[c["downstream"]]) for c in page["connections"] if c["fields"]}
    wrong = drawn ^ {(table, one.writes) for one in scheduled for table in one.reads}
    if wrong or client.get("/status")["counts"]["gaps"]:
        raise SystemExit(f"the graph has gaps, or these wrong connections: {sorted(wrong)[:5]}")


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m bench history", description=__doc__)
    parser.add_argument("--statements", type=int, default=1_000_000)
    parser.add_argument("--shapes", type=int, default=5000)
    parser.add_argument("--peer", help="a command that takes `CASES --time N` and prints `median CPU ms a case: X`")
    options = parser.parse_args(arguments)
    scheduled = tasks(options.shapes)
    with staged() as stage, stage.headwater() as server, Client(server.url) as client:
        write_export(export := stage.folder / "query_history.csv", scheduled, options.statements)
        client.post("/datastores", {"name": "dw", "namespaces": ["snowflake://acme-prod"]})
        started = time.perf_counter()
        load = ["load", str(export), "--datastore", "dw", "--url", server.url]
        subprocess.run([sys.executable, "-m", "headwater.cli.main", *load], check=True, stdout=subprocess.DEVNULL)
        client.wait_until_settled()
        rate = options.statements / (time.perf_counter() - started)
        check(client, scheduled)
        loader = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
        figures = {"statements/s": rate, "largest process, MB": max(loader, peak_megabytes(server.pid))}
        if options.peer:
            write_cases(cases := stage.folder / "cases.jsonl", scheduled)
            figures["peer, statements/s"] = 1000 / peer_ms(options.peer, cases, 3)
            figures["times the peer"] = rate / figures["peer, statements/s"]
    show(f"History of {options.statements:,} statements in {options.shapes:,} shapes", figures)
