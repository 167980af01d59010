"""Run the named benchmark with its flags, or else all of them with their defaults."""

import importlib
import sys

BENCHMARKS = (
    "ingestion",
    "hub",
    "release",
    "sql_speed",
    "history",
    "manifest",
    "growth",
    "shapes",
    "constants",
    "scale",
    "limits",
    "overload",
    "upgrade",
    "web",
)
WITH_OWN_INPUT = ("sql_corpus",)  # these need arguments, so they run only when they are named


def main(arguments: list[str]) -> None:
    if arguments and arguments[0] not in BENCHMARKS + WITH_OWN_INPUT:
        raise SystemExit(f"usage: python -m bench [{'|'.join(BENCHMARKS + WITH_OWN_INPUT)}] [--help]")
    for name in arguments[:1] or BENCHMARKS:
        importlib.import_module(f"bench.{name}").main(arguments[1:])


main(sys.argv[1:])
