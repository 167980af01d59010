"""Run each fuzz target on seeded mutations of its inputs. `make fuzz` runs a longer, coverage-guided search."""

import random

import pytest

from headwater_parsers.files.kinds import KINDS, SQL
from tests.fuzz import file_targets
from tests.fuzz.mutations import mutated
from tests.fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
@pytest.mark.slow
def test_a_fuzz_target_passes_on_mutated_inputs(name):
    check, seeds = TARGETS[name]
    rng, inputs = random.Random(name), seeds()
    for _ in range(500):
        data = mutated(rng.choice(inputs), rng, inputs)
        try:
            check(data)
        except Exception as error:
            error.add_note(f"on {data!r}")
            raise


def test_every_kind_of_file_has_a_seed_that_loads():
    seeds = [seed for check, seeds in TARGETS.values() if check.__module__ == file_targets.__name__ for seed in seeds()]
    loaded = {kind for seed in seeds for kind, _ in file_targets.records_of(seed)}
    assert loaded == {kind.name for kind in (*KINDS, SQL)}
