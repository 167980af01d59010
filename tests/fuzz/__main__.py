"""`python -m tests.fuzz [SECONDS [TARGET...]]` fuzzes the parsers with atheris, and the API with Schemathesis.

The target `parsers` stands for every target but `api`.
"""

import multiprocessing
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.fuzz.mutations import mutated

FOLDER = Path(tempfile.gettempdir()) / "headwater-fuzz"


def fuzz_parser(name, check, seeds, seconds):
    """Search for an input that fails `check`. libFuzzer then ends the process."""
    import atheris

    def mutate(data, max_size, seed):
        rng = random.Random(seed)
        return atheris.Mutate(data, max_size) if rng.random() < 0.3 else mutated(data, rng, seeds)[:max_size]

    def check_and_keep(data):
        try:
            check(data)
        except Exception:
            (FOLDER / f"{name}-failure").write_bytes(data)
            print(f"{name} failed on {data!r}", flush=True)
            raise

    (FOLDER / name).mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (FOLDER / name / f"seed-{number}").write_bytes(seed)
    flags = [f"-max_total_time={seconds}", "-timeout=20", f"-max_len={max(map(len, seeds)) + 2048}"]
    flags += [f"-artifact_prefix={FOLDER}/{name}-", "-verbosity=0", "-print_final_stats=1"]
    atheris.Setup([sys.argv[0], str(FOLDER / name), *flags], check_and_keep, custom_mutator=mutate)
    atheris.Fuzz()


def failing_targets(names, seconds):
    """Run each of the targets in a process of its own, and yield the names of those that fail."""
    import atheris

    with atheris.instrument_imports(include=["headwater_parsers"]):
        from tests.fuzz.targets import TARGETS

    names = [each for name in names for each in (TARGETS if name == "parsers" else [name])]
    if unknown := [name for name in names if name not in (*TARGETS, "api")]:
        sys.exit(f"there is no target {unknown[0]}; the targets are {', '.join(TARGETS)} and api")
    for name in names:
        print(f"\nFuzzing {name}", flush=True)
        if name == "api":  # The server must not run the instrumented code.
            status = subprocess.call([sys.executable, "-m", "tests.fuzz", seconds, name])
        else:
            check, seeds = TARGETS[name]
            process = multiprocessing.get_context("fork").Process(
                target=fuzz_parser, args=(name, check, seeds(), seconds)
            )
            process.start()
            process.join()
            status = process.exitcode
        if status:
            yield name


seconds, *names = sys.argv[1:] or ["60"]
if names == ["api"]:
    from tests.fuzz.api import fuzz

    sys.exit(not fuzz(int(seconds)))
if failed := list(failing_targets(names or ["parsers", "api"], seconds)):
    sys.exit(f"\nThese targets failed: {', '.join(failed)}. A parser's failing input is in {FOLDER}.")
print("\nEvery target passed.")
