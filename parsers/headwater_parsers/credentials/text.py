"""Mask SQL, and text of unknown kind. Each can quote the other, so they call each other to a limited depth."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from headwater_parsers.credentials.assignments import assignment_spans, value_first_spans
from headwater_parsers.credentials.clean_sql import scrub_unless_clean
from headwater_parsers.credentials.client_commands import client_password_spans
from headwater_parsers.credentials.commands import command_spans, login_spans
from headwater_parsers.credentials.encodings import decoded_spans
from headwater_parsers.credentials.spans import Span, mask_spans
from headwater_parsers.credentials.sql_credentials import mask_sql_credentials
from headwater_parsers.credentials.token_forms import random_spans, token_spans
from headwater_parsers.credentials.urls import FLAGS, likely_login_spans, scrub_name, url_login_spans
from headwater_parsers.sql.masking import MASK, mask_message, mask_values

_MAX_NESTING = 4
_MAX_PASSES = 4
_PLAIN_WORD = re.compile(r"[a-z_.]*+|[A-Za-z]{1,15}+|\d{1,8}+|(?:[a-z]{1,12}+[_.]){1,6}+\d{1,5}+")
# In ['--password', 'x'], release 0.1.0 masked the comma and stored the password.
_MASKED_COMMA = re.compile(rf"""('[\w.-]{{1,200}}+\\*+'){MASK}(?='[^\s,;'")\]}}])""")
_STARTS_AS_SQL = re.compile(
    r"""(?:[\s(]++|--[^\n]*+|/\*(?:[^*]++|\*(?!/))*+\*/)*+(?:select|with|insert|update|delete|merge|create|alter|drop
    |copy|unload|begin|declare|do|set|use|truncate|grant|call|exec|execute|export|load|where|and|from|join|if)\s""",
    FLAGS | re.VERBOSE,
)
# The start of SQL within other text. Each keyword is also an English word, so what follows it must look like SQL too.
_QUOTED_SQL = re.compile(
    r"""(?:\b|(?<=\\n))(?:(?:insert|merge|replace|copy)\s++(?:into|overwrite)\s|delete\s++from\s
    |update\s++\S{1,200}+\s++(?:\w++\s++)?set\s|select\s[^;]{0,200}?(?:\bfrom\s|\(|')|copy\s++\S{1,200}+\s++(?:from\s|to\s|\()
    |(?:create|alter)\s++(?:\w++\s++){0,4}?(?:table|view|user|role|login|stage|secret|server|credential|connection
        |integration|function|procedure|subscription|key)\s
    |unload\s*+\(|values\s*+\(|identified\s++(?:by|with)\s|(?:where|and|set)\s++[\w."]{1,200}+\s*+(?:=|in\s*+\(|like\s)
    |with\s++\w++\s*+(?:\([^()]{0,512}+\)\s*+)?as\s*+\(|declare\s++@|do\s++\$|(?:exec|execute)\s++(?:\w++\.){0,2}+sp_
    |(?:call|begin)\s++[\w.]{1,200}+\(|(?<=\[sql:\ )\w|password\s++\\*+')""",
    FLAGS | re.VERBOSE,
)
_END_OF_SQL = re.compile(r"\]?(?:\n|\\n)(?:\[|[ ]{2}File[ ]|\tat[ ]|Traceback|[A-Z]{4,}:|\(Background)|\Z")
_QUOTE_BEFORE = re.compile(r"""(?<![\w\\])(\\*+["'])(?:\s|\\++n|\(){0,20}+\Z""")
_QUOTES = re.compile(r"""(?<!\\)\\*+["']""")
_ESCAPE = re.compile(r"""(?<!\\)\\++["'nt]""")
_UNESCAPED = re.compile(r"""(?<!\\)["'\n\t]""")


def scrub_sql(text: str, dialect: str | None = None) -> str:
    """Replace the credentials, row data and personal values in SQL with `MASK`. The result parses as the original did.

    Give the dialect if it is known, because it decides whether "a" is a name or a string.
    """
    return mask_values(scrub_sql_credentials(text), dialect)


def scrub_sql_credentials(text: str) -> str:
    """Replace only the credentials in SQL. A statement is identified by this text, which still has its values.

    alter role r password 'hunter2'  ->  alter role r password 'REDACTED'
    """
    return scrub_unless_clean(text, _search_and_scrub_sql)


def _search_and_scrub_sql(text: str) -> str:
    return _scrub_sql(mask_spans(text, client_password_spans(text)), 0)


def scrub_text(text: str, *, strict: bool = False) -> str:
    """Mask the credentials in any text, such as a description, a command line, source code or an error.

    `strict` is for what a program wrote and no lineage depends on. It also masks what is only likely to be a secret,
    such as a run of random characters, and personal values.
    """
    if _PLAIN_WORD.fullmatch(text):
        return text
    # Masking one thing can change how the text around it reads. Masking the result again must change nothing.
    for _ in range(_MAX_PASSES):
        if (scrubbed := _scrub_text(text, 0, strict)) == text:
            break
        text = scrubbed
    return text


def _scrub_sql(text: str, nesting: int) -> str:
    return mask_sql_credentials(text, partial(_scrub_part_of_sql, nesting=nesting + 1))


def _scrub_part_of_sql(text: str, nesting: int) -> str:
    """Scrub a string or a comment. If it is SQL itself, then `token = s.token` in it names two columns."""
    if nesting < _MAX_NESTING and _STARTS_AS_SQL.match(text):
        return _scrub_sql(text, nesting)
    return _scrub_text(text, nesting, strict=False)


def _scrub_text(text: str, nesting: int, strict: bool) -> str:
    text = scrub_name(_MASKED_COMMA.sub(r"\1, ", text) if MASK in text else text)
    if nesting < _MAX_NESTING and " " in text:
        text = "".join(_with_sql_scrubbed(text, scrub_sql if strict else partial(_scrub_sql, nesting=nesting)))
    text = mask_spans(text, token_spans(text))
    find = partial(_credential_spans, strict=strict)
    text = mask_spans(text, decoded_spans(text, lambda decoded: (*find(decoded), *url_login_spans(decoded))))
    text = mask_spans(text, find(text))
    if not strict:
        return text
    text = mask_spans(text, (*random_spans(text), *login_spans(text), *likely_login_spans(text)))
    return _scrub_escaped(text, mask_message)


def _credential_spans(text: str, strict: bool) -> tuple[Span, ...]:
    return (*assignment_spans(text, strict=strict), *value_first_spans(text), *command_spans(text))


def _with_sql_scrubbed(text: str, scrub: Callable[[str], str]) -> Iterator[str]:
    """Yield a text in pieces, with each piece of SQL that it quotes scrubbed."""
    position = 0
    while found := _QUOTED_SQL.search(text, position):
        start = found.start()
        quote = _QUOTE_BEFORE.search(text, max(position, start - 30), start)
        end = max(found.end(), _end_of_sql(text, start, quote[1] if quote else None))
        yield text[position:start]
        yield _scrub_escaped(text[start:end], scrub)
        position = end
    yield text[position:]


def _end_of_sql(text: str, start: int, quote: str | None) -> int:
    """Find the quote that closes the SQL, or else the next part of the error or stack trace."""
    if quote and quote.endswith('"'):
        for match in _QUOTES.finditer(text, start):
            # The quotes of a name may not be escaped, so what follows a quote must show that the SQL has ended.
            if match[0] == quote and text[match.end() : match.end() + 1] in ("", "\n", "]", "}"):
                return match.start()
    end = _END_OF_SQL.search(text, start)
    return end.start() if end else len(text)


def _scrub_escaped(text: str, scrub: Callable[[str], str]) -> str:
    """Scrub a text whose quotes and line breaks may be escaped, as in JSON or in Python's `repr`."""
    escapes: dict[str, str] = {}  # by the character that each stands for
    for escape in _ESCAPE.findall(text):
        character = {"n": "\n", "t": "\t"}.get(escape[-1], escape[-1])
        escapes[character] = min(escapes.get(character, escape), escape, key=len)
    if "'" in escapes and not text[: text.index("'")].endswith("\\"):
        del escapes["'"]  # The first string opens with a plain quote, so the escaped ones are SQL's own.
    if "\n" in text:
        escapes.pop("\n", None)
    characters = {escape: character for character, escape in escapes.items()}
    plain = _ESCAPE.sub(lambda match: characters.get(match[0], match[0]), text)
    if (scrubbed := scrub(plain)) == plain:
        return text
    return _UNESCAPED.sub(lambda match: escapes.get(match[0], match[0]), scrubbed)
