"""Time another tool's SQL parser, which runs in an environment of its own."""

import os
import re
import shlex
import subprocess
from pathlib import Path

_QUIET = {"DATAHUB_TELEMETRY_ENABLED": "false", "DO_NOT_TRACK": "1", "AWS_EC2_METADATA_DISABLED": "true"}


def peer_ms(command: str, cases: Path, repeats: int) -> float:
    """The command takes `CASES --time N`, and prints `median CPU ms a case: X`."""
    arguments = [*shlex.split(command), str(cases), "--time", str(repeats)]
    output = subprocess.check_output(arguments, env={**os.environ, **_QUIET}, text=True)
    if not (found := re.search(r"median CPU ms a case: ([\d.]+)", output)):
        raise SystemExit(f"the peer printed no `median CPU ms a case`:\n{output}")
    return float(found[1])
