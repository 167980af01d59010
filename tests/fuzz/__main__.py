"""Fuzz parsers under atheris: `python -m tests.fuzz [SECONDS [TARGET...]]`. It stops at the first input that fails."""

import subprocess
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["headwater_parsers"]):
    from tests.fuzz.targets import TARGETS

seconds, *names = sys.argv[1:] or ["60"]
if len(names) != 1:  # libFuzzer ends the process that it runs in
    sys.exit(any(subprocess.call([sys.executable, "-m", "tests.fuzz", seconds, name]) for name in names or TARGETS))
check, seeds = TARGETS[names[0]]
corpus = Path(tempfile.gettempdir()) / "headwater-fuzz" / names[0]
corpus.mkdir(parents=True, exist_ok=True)
for number, seed in enumerate(seeds()):
    (corpus / f"seed-{number}").write_bytes(seed)
flags = [f"-max_total_time={seconds}", "-timeout=20", "-max_len=4096", f"-artifact_prefix={corpus.parent}/{names[0]}-"]
atheris.Setup([sys.argv[0], str(corpus), *flags], check)
atheris.Fuzz()
