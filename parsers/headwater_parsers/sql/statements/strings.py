"""Work out the text that an expression builds, as far as the script spells it out."""

import re
from collections.abc import Sequence

from headwater_parsers.sql.session.state import HOLE, Session
from headwater_parsers.sql.text.tokens import STRING, Statement

_FORMAT = re.compile(r"%(?:(\d+)\$)?-?\d*([a-zA-Z%])")
_MAX_TEXT = 1_000_000
_LAYOUT = {"9": "\t", "10": "\n", "13": "\r", "32": " ", "39": "'"}
# A quoted literal whose content is unknown, which cannot change what a statement reads or writes.
_SOME_LITERAL = "''"


def text_of(expression: Statement, session: Session) -> str:
    """The string that an expression builds, with a HOLE for each piece that is only known at run time."""
    pieces = expression.split("||", "+")
    text = "".join(_piece(piece, session) for piece in pieces) if pieces else HOLE
    return text if len(text) <= _MAX_TEXT else HOLE


def _piece(piece: Statement, session: Session) -> str:
    words = piece.words
    if set(words) == {STRING}:
        return "".join(token.text for token in piece.tokens)
    if len(words) == 1 and words[0].isdigit():
        return words[0]
    if len(words) == 1 or (len(words) == 2 and words[0] in ("@", ":", "$")):
        return session.text_of(piece.tokens[-1].text.lstrip("$"))
    opening = int(words[0] != "(")
    if piece.word(opening) != "(" or piece.closing(opening) != len(piece) - 1:
        return HOLE
    function = words[0]
    arguments = [text_of(argument, session) for argument in piece.part(opening + 1, len(piece) - 1).split(",")]
    if function in ("(", "CONCAT"):
        return "".join(arguments)
    if not arguments:
        return HOLE
    if function in ("CHR", "CHAR", "NCHAR"):
        return _LAYOUT.get(arguments[0], HOLE)
    if function in ("QUOTE_LITERAL", "QUOTE_NULLABLE"):
        return _SOME_LITERAL
    if function in ("QUOTE_IDENT", "QUOTENAME") and len(arguments) == 1:
        return _quoted(arguments[0])
    if function == "REPLACE" and len(arguments) == 3 and arguments[1] and HOLE not in arguments[1]:
        too_long = len(arguments[0]) + arguments[0].count(arguments[1]) * len(arguments[2]) > _MAX_TEXT
        return HOLE if too_long else arguments[0].replace(arguments[1], arguments[2])
    return _formatted(arguments[0], arguments[1:]) if function == "FORMAT" and not session.rules.batches else HOLE


def _quoted(name: str) -> str:
    return HOLE if HOLE in name else '"' + name.replace('"', '""') + '"'


def _formatted(template: str, arguments: Sequence[str]) -> str:
    position = 0

    def fill(found: re.Match[str]) -> str:
        nonlocal position
        if found[2] == "%":
            return "%"
        position = int(found[1]) if found[1] else position + 1
        argument = arguments[position - 1] if 0 < position <= len(arguments) else HOLE
        if found[2] in "LTdf":
            return _SOME_LITERAL if found[2] in "LT" else argument.replace(HOLE, "0")
        return _quoted(argument) if found[2] == "I" else argument

    return _FORMAT.sub(fill, template)
