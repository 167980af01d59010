"""Evaluate an expression that builds a string, such as dynamic SQL, as far as the script spells it out."""

import re
from collections.abc import Sequence

from headwater_parsers.sql.session.state import SqlSession
from headwater_parsers.sql.session.texts import UNKNOWN_TEXT, without_choices
from headwater_parsers.sql.text.tokens import STRING, TokenSpan

_FORMAT_SPECIFIER = re.compile(r"%(?:(\d+)\$)?-?\d*([a-zA-Z%])")
_MAX_TEXT_CHARS = 1_000_000
_CHARACTERS_BY_CODE = {"9": "\t", "10": "\n", "13": "\r", "32": " ", "39": "'"}
_UNKNOWN_LITERAL = f"'{UNKNOWN_TEXT}'"  # a quoted literal of unknown content


def evaluate_string(expression: TokenSpan, session: SqlSession) -> str:
    """Return the string that an expression builds, with `UNKNOWN_TEXT` for each part that is only known at run time."""
    operands = expression.split("||", "+")
    text = "".join(_evaluate_operand(operand, session) for operand in operands) if operands else UNKNOWN_TEXT
    return text if len(text) <= _MAX_TEXT_CHARS else UNKNOWN_TEXT


def _evaluate_operand(operand: TokenSpan, session: SqlSession) -> str:
    words = operand.words
    if set(words) == {STRING}:
        return "".join(token.text for token in operand.tokens)
    if len(words) == 1 and words[0].isdigit():
        return words[0]
    if len(words) == 1 or (len(words) == 2 and words[0] in ("@", ":", "$")):
        return session.variable_text(operand.tokens[-1].text.lstrip("$"))
    if words[-2:-1] == ["::"]:
        return _evaluate_operand(operand.part(0, len(words) - 2), session) if len(words) > 2 else UNKNOWN_TEXT
    if words[:2] == ["TG_ARGV", "["] and len(words) == 4:
        return session.variable_text(f"tg_argv[{words[2]}]")
    if words[:2] == ["DBMS_ASSERT", "."] and len(words) > 3:  # these return their argument once they have checked it
        return _UNKNOWN_LITERAL if words[2] == "ENQUOTE_LITERAL" else _evaluate_operand(operand.part(3), session)
    opening = int(words[0] != "(")
    if operand.word(opening) != "(" or operand.closing_bracket(opening) != len(operand) - 1:
        return UNKNOWN_TEXT
    function = words[0]
    arguments = [
        evaluate_string(argument, session) for argument in operand.part(opening + 1, len(operand) - 1).split(",")
    ]
    if function in ("(", "CONCAT"):
        return "".join(arguments)
    if not arguments:
        return UNKNOWN_TEXT
    if function in ("TRIM", "LTRIM", "RTRIM", "UPPER", "LOWER", "TO_CHAR") and len(arguments) == 1:
        return {"UPPER": str.upper, "LOWER": str.lower}.get(function, str.strip)(arguments[0])
    if function in ("COALESCE", "NVL", "ISNULL", "IFNULL") and UNKNOWN_TEXT not in arguments[0]:
        return arguments[0]
    if function in ("CHR", "CHAR", "NCHAR"):
        return _CHARACTERS_BY_CODE.get(arguments[0], UNKNOWN_TEXT)
    if function in ("QUOTE_LITERAL", "QUOTE_NULLABLE", "QUOTE"):
        return _quote_literal(arguments[0])
    if function in ("QUOTE_IDENT", "QUOTENAME") and len(arguments) == 1:
        return _quote_identifier(arguments[0])
    if function == "REPLACE" and len(arguments) == 3 and arguments[1] and UNKNOWN_TEXT not in arguments[1]:
        too_long = len(arguments[0]) + arguments[0].count(arguments[1]) * len(arguments[2]) > _MAX_TEXT_CHARS
        return UNKNOWN_TEXT if too_long else arguments[0].replace(arguments[1], arguments[2])
    return (
        _format(arguments[0], arguments[1:])
        if function == "FORMAT" and not session.rules.tsql_batches
        else UNKNOWN_TEXT
    )


def _quote_literal(value: str) -> str:
    return _UNKNOWN_LITERAL if UNKNOWN_TEXT in value else "''"  # A known value cannot change the lineage.


def _quote_identifier(name: str) -> str:
    return UNKNOWN_TEXT if UNKNOWN_TEXT in name else '"' + name.replace('"', '""') + '"'


def _format(template: str, arguments: Sequence[str]) -> str:
    position = 0

    def fill(match: re.Match[str]) -> str:
        nonlocal position
        if match[2] == "%":
            return "%"
        position = int(match[1]) if match[1] else position + 1
        argument = arguments[position - 1] if 0 < position <= len(arguments) else UNKNOWN_TEXT
        if match[2] in "LTdf":
            return (
                _quote_literal(argument) if match[2] in "LT" else without_choices(argument).replace(UNKNOWN_TEXT, "0")
            )
        return _quote_identifier(argument) if match[2] == "I" else argument

    return _FORMAT_SPECIFIER.sub(fill, template)
