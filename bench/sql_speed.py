"""Time the SQL analyser: on labelled cases, beside an earlier release and another tool, and on ever wider views."""

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

from bench.environment import unpack_commit
from bench.peers import peer_ms
from bench.release import LAST_RELEASE
from bench.report import show
from headwater_parsers.sql.analyser import analyse
from headwater_parsers.sql.standalone import SqlQuestion, build_answer, build_script

OWN_CASES = Path(__file__).parents[1] / "tests" / "parsers" / "sql" / "cases"
WIDTHS = (75, 150, 300, 600)


@contextlib.contextmanager
def timer(repeats: int, **variables: str) -> Iterator[Callable[[SqlQuestion], float]]:
    """Start `sql_timer.py`, and yield a function that returns the CPU milliseconds that a question takes there."""
    command, pipe = [sys.executable, "-P", str(Path(__file__).with_name("sql_timer.py"))], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=os.environ | variables) as process:
        if sys.platform == "linux":  # Cores differ in speed when the machine is shared, so all timers use the same one.
            os.sched_setaffinity(process.pid, [min(os.sched_getaffinity(0))])

        def cpu_ms(question: SqlQuestion) -> float:
            assert process.stdin and process.stdout
            process.stdin.write(msgspec.json.encode((repeats, question)) + b"\n")
            process.stdin.flush()
            return float(process.stdout.readline())

        yield cpu_ms


def questions_in(path: Path | None) -> list[SqlQuestion]:
    if path:
        return [
            msgspec.convert(json.loads(line), SqlQuestion) for line in path.read_text().splitlines() if line.strip()
        ]
    return [
        SqlQuestion(case.partition("\n")[2].partition("\n-->")[0], file.stem, "d", "s")
        for file in sorted(OWN_CASES.glob("*.sql"))
        for case in file.read_text().split("-- # ")[1:]
    ]


def wide_view(width: int) -> SqlQuestion:
    """Return a view of nine CTEs, each of which computes a third of its columns and copies the others."""
    columns = [f"c{n}" for n in range(width)]
    ctes = []
    for level in range(9):
        items = (f"coalesce({c}, 0) + {level} as {c}" if n % 3 == level % 3 else c for n, c in enumerate(columns))
        ctes.append(
            f"s{level} as (select {', '.join(items)} from {f's{level - 1}' if level else 'source'} where c0 > 0)"
        )
    sql = f"create view wide as with {', '.join(ctes)} select * from s8"
    return SqlQuestion(sql, "snowflake", "D", "S", {"D.S.SOURCE": [column.upper() for column in columns]})


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m bench sql_speed", description=__doc__)
    parser.add_argument("--cases", type=Path, help="JSON Lines of questions; by default the cases of the tests")
    parser.add_argument("--peer", help="a command that takes `CASES --time N` and prints `median CPU ms a case: X`")
    parser.add_argument("--commit", default=LAST_RELEASE, help="the commit to compare with")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--turns", type=int, default=5, help="how often each case is timed, with its repeats")
    parser.add_argument(
        "--widths", type=int, nargs="*", default=WIDTHS, help="the numbers of columns of the wide views"
    )
    options = parser.parse_args(arguments)
    if options.peer and not options.cases:
        parser.error("--peer needs --cases")

    questions = questions_in(options.cases)
    with (
        tempfile.TemporaryDirectory() as folder,
        timer(options.repeats) as cpu_ms,
        timer(options.repeats, PYTHONPATH=unpack_commit(options.commit, Path(folder))) as earlier_cpu_ms,
    ):
        # The two take turns case by case, so a change in the machine's load affects both alike.
        ours, earlier = [], []
        for question in questions:
            turns = [(cpu_ms(question), earlier_cpu_ms(question)) for _ in range(options.turns)]
            ours.append(statistics.median(first for first, _ in turns))
            earlier.append(statistics.median(second for _, second in turns))
        our_ms, earlier_ms = statistics.median(ours), statistics.median(earlier)
        figures = {
            f"CPU ms a case, the median of {len(questions)}": our_ms,
            f"{options.commit}, CPU ms a case": earlier_ms,
            f"share of the CPU of {options.commit}, for the median case": our_ms / earlier_ms,
            f"share of the CPU of {options.commit}, for all cases": sum(ours) / sum(earlier),
        }
        if options.peer:
            figures["peer, CPU ms a case"] = their_ms = peer_ms(options.peer, options.cases, options.repeats)
            figures["times as fast as the peer"] = their_ms / our_ms
            figures[f"{options.commit}, times as fast as the peer"] = their_ms / earlier_ms
        for width in options.widths:
            question = wide_view(width)
            answer = build_answer(analyse(build_script(question)))
            if answer.gaps or sum(row.downstream_field is not None for row in answer.columns) != width:
                sys.exit(f"the view of {width} columns got a wrong answer")
            figures[f"nine CTEs of {width} columns, CPU ms a column"] = cpu_ms(question) / width
    show("SQL analysis", figures)
