"""Read the `key=value;…` strings by which reports and older models name what they connect to."""

import re

_SETTING = re.compile(r"""([^=;]++)=\s*+(?:"((?:[^"]|"")*+)"|'((?:[^']|'')*+)'|([^;]*+))""")
_LONGEST = 10_000


def settings_in(connection_string: str) -> dict[str, str]:
    """Keys are in lower case."""
    return {
        key.strip().lower(): double.replace('""', '"') or single.replace("''", "'") or plain.strip()
        for key, double, single, plain in _SETTING.findall(connection_string[:_LONGEST])
    }
