"""Time `headwater load` on an export of Snowflake's query history, until the server has applied all of it.

An export of writes is compared with release 0.1.0, and one with reads is loaded with and without counting them.
"""

import argparse
import csv
import json
import os
import random
import re
import resource
import subprocess
import sys
import time
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from bench.environment import BenchEnvironment, RunningServer, bench_environment, peak_megabytes
from bench.peers import peer_ms
from bench.report import show
from headwater.client import Client

COLUMNS = ("ID", "CUSTOMER_ID", "AMOUNT", "STATUS", "UPDATED_AT")
SOURCES, READS_PER_WRITE, READERS = 500, 4, 50
NAMESPACE, RELEASE = "snowflake://acme-prod", "6b809c0"
FACTOR = re.compile(r"\* 1\.(\d+)")  # the constant that changes with each run
PROCESS_KINDS = {"serving.writer": "writer", "worker_main": "SQL workers"}  # by a part of their commands


@dataclass(frozen=True)
class Task:
    """The statements that a scheduled task runs in each session. `{n}`, `{day}` and `{run}` change each time."""

    statements: tuple[str, ...]
    reads: tuple[str, ...]
    writes: str


def task(number: int, rng: random.Random) -> Task:
    left, right = (f"DW.RAW.T{n}" for n in rng.sample(range(SOURCES), 2))
    target = f"DW.MART.M{number}"
    select = (
        "select a.id, b.customer_id, sum(a.amount * 1.{n}) as amount, max(b.status) as status,\n"
        f"    max(a.updated_at) as updated_at\nfrom {left} a join {right} b on a.id = b.id\n"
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
    (statements,) = rng.choices(kinds, (4, 3, 2, 1))
    return Task(tuple("/* run {run} */ " + sql for sql in statements), (left, right), target)


def tasks(fingerprints: int) -> list[Task]:
    """Generate tasks until their statements have this many distinct fingerprints."""
    rng, scheduled = random.Random(1), list[Task]()
    while fingerprints > 0:
        scheduled.append(task(len(scheduled), rng))
        fingerprints -= len(scheduled[-1].statements)
    return scheduled


def rows(scheduled: list[Task], count: int, *, uuids: bool = False) -> Iterator[tuple[object, ...]]:
    """Yield the export's rows. Every statement writes, which is the costly case, since plain reads are not parsed."""
    start, session = datetime(2026, 1, 1, tzinfo=UTC), 0
    while count > 0:
        session_start = start + timedelta(seconds=2 * session)
        run = uuid.uuid5(uuid.NAMESPACE_OID, str(session)) if uuids else session
        for position, sql in enumerate(scheduled[session % len(scheduled)].statements):
            text = sql.format(n=session, run=run, day=session_start.date())
            start_time = (session_start + timedelta(seconds=position)).strftime("%Y-%m-%d %H:%M:%S.000 +0000")
            yield f"01b0-{session:08x}-{position}", text, "DW", "MART", 10**9 + session, "LOADER", "SUCCESS", start_time
            count -= 1
        session += 1


def with_reads(writes: Iterable[tuple[object, ...]], scheduled: list[Task]) -> Iterator[tuple[object, ...]]:
    """Follow each write with some reads. Most are a BI tool's, and one in fifty is an analyst's, in a new shape."""
    rng = random.Random(2)
    for number, write in enumerate(writes):
        yield write
        for position in range(READS_PER_WRITE):
            table, is_ad_hoc = rng.choice(scheduled).writes, rng.random() < 0.02
            items = f"{rng.choice(COLUMNS)}, amount as a{number}" if is_ad_hoc else "status, sum(amount) as total"
            sql = f"select {items} from {table} where customer_id = {number} and status <> 'void' group by 1 limit 500"
            user = f"ANALYST_{rng.randrange(READERS)}" if is_ad_hoc else "BI_SERVICE"
            yield f"01b1-{number:08x}-{position}", sql, "DW", "MART", 2 * 10**9 + number // 10, user, *write[-2:]


def write_export(path: Path, statements: Iterable[tuple[object, ...]]) -> None:
    header = "QUERY_ID QUERY_TEXT DATABASE_NAME SCHEMA_NAME SESSION_ID USER_NAME EXECUTION_STATUS START_TIME"
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header.split())
        writer.writerows(statements)


def write_cases(path: Path, scheduled: list[Task]) -> None:
    """Write a sample of the same statements for another tool to parse."""
    cases = [
        {
            "id": str(position),
            "dialect": "snowflake",
            "database": "DW",
            "schema": "MART",
            "sql": scheduled_task.statements[0].format(n=position, run=position, day="2026-01-01"),
            "tables": dict.fromkeys((*scheduled_task.reads, scheduled_task.writes), COLUMNS),
            # The other tool is timed, not scored.
            "expect": {"tables": [], "columns": [], "optional": [], "gap": False},
        }
        for position, scheduled_task in enumerate(scheduled[:100])
    ]
    path.write_text("".join(json.dumps(case) + "\n" for case in cases))


def verify_graph(client: Client, scheduled: list[Task]) -> None:
    """Exit unless the server's graph is correct, since a timing means nothing otherwise."""
    actual = set()
    for page in client.pages("/connections", fields=True):
        names = {asset["id"]: asset["name"] for asset in page["assets"]}
        actual |= {
            (names[connection["upstream"]], names[connection["downstream"]])
            for connection in page["connections"]
            if connection["fields"]
        }
    wrong = actual ^ {(table, scheduled_task.writes) for scheduled_task in scheduled for table in scheduled_task.reads}
    if wrong or client.get("/status")["counts"]["gaps"]:
        raise SystemExit(f"the graph has gaps, or these wrong connections: {sorted(wrong)[:5]}")


def verify_formulas(client: Client, export: Path, scheduled: list[Task]) -> None:
    """Exit unless each table's formula has the constant of its last run."""
    with export.open(newline="") as file:
        runs = (int(factor[1]) for row in csv.reader(file) if (factor := FACTOR.search(row[1])))
        expected = {scheduled[run % len(scheduled)].writes: str(run) for run in runs}
    actual = {}
    for page in client.pages("/connections", fields=True):
        names = {asset["id"]: asset["name"] for asset in page["assets"]}
        for connection in page["connections"]:
            for factor in FACTOR.findall(" ".join(field.get("expression") or "" for field in connection["fields"])):
                actual[names[connection["downstream"]]] = factor
    if wrong := sorted(expected.items() ^ actual.items()):
        raise SystemExit(f"these formulas are not those of the last run: {wrong[:5]}")


@dataclass(frozen=True)
class Load:
    """What one load took, until the server had applied all of it."""

    seconds: float
    cpu_seconds: dict[str, float]  # by kind of process
    megabytes: float  # of the largest process


def cpu_seconds(server: RunningServer, postmaster: int) -> Counter[str]:
    """Return the CPU time so far of the commands that have ended, of Postgres and of the server. It needs Linux."""

    def of_tree(pid: int, kind: str) -> Counter[str]:
        try:
            process = Path(f"/proc/{pid}")
            ticks = (process / "stat").read_text().rpartition(")")[2].split()[11:15]
            command = (process / "cmdline").read_text()
            children = [int(one) for task in process.glob("task/*/children") for one in task.read_text().split()]
        except OSError:  # it has just ended, and its time now counts for its parent
            return Counter()
        kind = next((name for module, name in PROCESS_KINDS.items() if module in command), kind)
        seconds = {kind: sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")}
        return sum((of_tree(child, kind) for child in children), Counter(seconds))

    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    client = {"client": ended.ru_utime + ended.ru_stime}
    return Counter(client) + of_tree(server.pid, "server") + of_tree(postmaster, "Postgres")


def load(
    stage: BenchEnvironment,
    export: Path,
    scheduled: list[Task],
    *,
    commit: str | None = None,
    counts_reads: bool = True,
) -> Load:
    """Load an export into a new server, with the client and the server of a commit or else with today's."""
    variables = {"PYTHONPATH": stage.python_path_at(commit)} if commit else {}
    postmaster = int(next(stage.folder.rglob("postmaster.pid")).read_text().split()[0])
    with stage.headwater_at(commit) if commit else stage.headwater() as server, Client(server.url) as client:
        rules = {} if counts_reads else {"history": {"readers": {"exclude": ["*"]}}}
        client.post("/datastores", {"name": "dw", "namespaces": [NAMESPACE], **rules})
        command = [sys.executable, "-m", "headwater.cli.main", "load", str(export), "--datastore", "dw"]
        started, before = time.perf_counter(), cpu_seconds(server, postmaster)
        subprocess.run(
            [*command, "--url", server.url], check=True, stdout=subprocess.DEVNULL, env=os.environ | variables
        )
        client.wait_until_settled()
        seconds, cpu = time.perf_counter() - started, cpu_seconds(server, postmaster) - before
        verify_graph(client, scheduled)
        if not commit:
            verify_formulas(client, export, scheduled)
        if counts_reads and not commit:
            verify_reads(client, export, scheduled)
        loader = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
        return Load(seconds, dict(cpu), max(loader, peak_megabytes(server.pid)))


def verify_reads(client: Client, export: Path, scheduled: list[Task]) -> None:
    """Exit unless some of the tables have as many reads as the export holds."""
    with export.open(newline="") as file:
        expected = Counter(
            row[1].split(" from ")[1].split()[0] for row in csv.reader(file) if row[1].startswith("select")
        )
    for table in (one.writes for one in scheduled[:50]):
        (asset,) = client.get("/assets", namespace=NAMESPACE, name=table)["items"]
        if (reads := client.get(f"/assets/{asset['id']}/usage")["reads"]) != expected[table]:
            raise SystemExit(f"{table} has {reads} reads, and should have {expected[table]}")


def compare(statements: int, loads: dict[str, Load], ratio: str) -> dict[str, float]:
    """Return the figures of two loads, and how many times as fast the first is."""
    figures = {}
    for name, one in loads.items():
        figures[f"{name}: statements/s"] = statements / one.seconds
        figures |= {f"{name}: CPU seconds, {kind}": seconds for kind, seconds in one.cpu_seconds.items()}
    first, second = loads.values()
    figures[ratio] = second.seconds / first.seconds
    figures[f"{ratio}, by CPU time"] = sum(second.cpu_seconds.values()) / sum(first.cpu_seconds.values())
    return figures


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m bench history", description=__doc__)
    parser.add_argument("--statements", type=int, default=1_000_000)
    parser.add_argument("--shapes", type=int, default=5000)
    parser.add_argument("--only", choices=("writes", "reads"), help="load only one of the two exports")
    parser.add_argument("--uuids", action="store_true", help="give each run a UUID in its comment, and not a number")
    parser.add_argument("--peer", help="a command that takes `CASES --time N` and prints `median CPU ms a case: X`")
    options = parser.parse_args(arguments)
    scheduled, size = tasks(options.shapes), f"{options.statements:,} statements in {options.shapes:,} shapes"
    with bench_environment() as stage:
        export = stage.folder / "query_history.csv"
        if options.only != "reads":
            write_export(export, rows(scheduled, options.statements, uuids=options.uuids))
            loads = {"now": load(stage, export, scheduled), "0.1.0": load(stage, export, scheduled, commit=RELEASE)}
            figures = compare(options.statements, loads, "times as fast as 0.1.0")
            figures["largest process, MB"] = loads["now"].megabytes
            if options.peer:
                write_cases(cases := stage.folder / "cases.jsonl", scheduled)
                figures["peer, statements/s"] = 1000 / peer_ms(options.peer, cases, 3)
                figures["times the peer"] = figures["now: statements/s"] / figures["peer, statements/s"]
            show(f"History of {size}, which all write", figures)
        if options.only != "writes":
            writes = options.statements // (READS_PER_WRITE + 1)
            write_export(export, with_reads(rows(scheduled, writes, uuids=options.uuids), scheduled))
            loads = {
                "reads counted": load(stage, export, scheduled),
                "reads dropped": load(stage, export, scheduled, counts_reads=False),
            }
            figures = compare(writes * (READS_PER_WRITE + 1), loads, "share of the speed without counting")
            show(f"History of {size}, with {READS_PER_WRITE} reads for each write", figures)
