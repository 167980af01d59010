"""Seeded mutations of each parser's inputs. `make fuzz` goes further, guided by coverage."""

import random
import re

import pytest

from tests.fuzz.targets import TARGETS

ODD = [b"null", b"[]", b"{}", b'""', b"-1", b"1e999", b"\0", b"\xff", b"(", b"'", b'"', b",", b".", b"\n", b"\\"]


@pytest.mark.parametrize("name", TARGETS)
def test_what_must_hold_for_any_input_holds(name):
    check, seeds = TARGETS[name]
    chance, inputs = random.Random(name), [re.findall(rb'(?s)"[^"\n]*"|\w+|.', seed) for seed in seeds()]
    for _ in range(500):
        pieces = list(chance.choice(inputs))
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(pieces) + 1)
            pieces[at : at + chance.randint(0, 2)] = chance.choices(
                chance.choice([ODD, *inputs[:3]]), k=chance.randint(0, 1)
            )
        data = b"".join(pieces)
        try:
            check(data)
        except Exception as error:
            error.add_note(f"on {data!r}")
            raise
