"""Find the passwords in a SQL script's commands for its client, which have no quotes of SQL around them.

CONNECT scott/tiger@db      ->  CONNECT scott/REDACTED@db
:setvar Password hunter2    ->  :setvar Password REDACTED
"""

import re
from collections.abc import Iterator

from headwater_parsers.credentials.secret_names import names_a_password, secrecy_of
from headwater_parsers.credentials.spans import Span

_QUOTED = r"""'[^'\n]*+'|"[^"\n]*+\""""
_COMMAND = re.compile(
    rf"""\n[ \t]*+(?=[.:!\\cd])(?:
        conn(?:e(?:ct?)?)?[ \t]++[^\s/]++/(?P<oracle>{_QUOTED}|[^\s@;]++)
        |\.logon[ \t]++[^\s,]++[ \t]*+,[ \t]*+(?P<teradata>{_QUOTED}|[^\s,;]++)
        |:connect[ \t][^\n]{{0,512}}?[ \t]-P[ \t]*+(?P<sqlcmd>{_QUOTED}|\S++)
        |(?:\\set|:setvar|!define|def(?:i(?:ne?)?)?)[ \t]++(?P<name>[\w-]++)[ \t=]++(?P<value>{_QUOTED}|[^\s;]++)
    )""",
    re.IGNORECASE | re.VERBOSE,
)


def has_client_command(script: str) -> bool:
    """Say whether a script has a command that can hold a password."""
    return _COMMAND.search("\n" + script) is not None


def client_password_spans(script: str) -> Iterator[Span]:
    """Yield the passwords of logons, and the values of variables that are named like secrets."""
    for match in _COMMAND.finditer("\n" + script):
        if match["name"] and not _names_a_secret(match["name"]):
            continue
        start, end = match.span(match.lastgroup or 0)
        is_quoted = end - start > 1 and script[start - 1] in "'\"" and script[end - 2] == script[start - 1]
        start, end = start - 1 + is_quoted, end - 1 - is_quoted
        if start < end and not re.fullmatch(r"\$[{(]\w+[})]|&&?\w+\.?|\$[A-Z_]+", script[start:end]):
            yield start, end


def _names_a_secret(variable: str) -> bool:
    """`db_pass` holds a secret, and `password_table` does not."""
    return secrecy_of(variable) == "certain" or names_a_password(variable.rpartition("_")[2])
