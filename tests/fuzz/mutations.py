"""Change an input token by token. Unlike a changed byte, that often leaves SQL, XML or JSON valid enough to be read."""

import re

_EDGE_TOKENS = [b"null", b"[]", b"{}", b'""', b"-1", b"1e999", *(bytes([byte]) for byte in b"\0\xff('\",.\n\\")]
_JSON_VALUES = [b"null", b"true", b"[]", b"[null]", b"{}", b'""', b'" "', b'"\\u0000"', b"0", b"-1", b"1e30"]
_TOKEN = re.compile(rb'(?s)"[^"\n]*"|\w+|.')
_JSON_VALUE = re.compile(rb'(?<=": )(?:"(?:[^"\\]|\\.)*"|[\w.-]+|\[[^][{}]*\]|\{[^][{}]*\})')


def mutated(data, rng, others=()):
    """Return `data` after one to three changes, which may bring in tokens of the `others`."""
    for _ in range(rng.randint(1, 3)):
        if (values := list(_JSON_VALUE.finditer(data))) and rng.random() < 0.8:
            old = rng.choice(values)
            new = rng.choice([rng.choice(_JSON_VALUES), rng.choice(values)[0], _with_other_token(old[0], rng, ())])
            data = data[: old.start()] + new + data[old.end() :]
        else:
            data = _with_other_token(data, rng, others)
    return data


def _with_other_token(data, rng, others):
    if len(data) > 2 and data[0] == data[-1] == ord('"'):
        return b'"' + _with_other_token(data[1:-1], rng, others) + b'"'
    tokens = _TOKEN.findall(data)
    new = rng.choice([_EDGE_TOKENS, tokens, _TOKEN.findall(rng.choice([data, *others]))]) or _EDGE_TOKENS
    position = rng.randrange(len(tokens) + 1)
    tokens[position : position + rng.randint(0, 2)] = rng.choices(new, k=rng.randint(0, 1))
    return b"".join(tokens)
