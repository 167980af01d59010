"""Mask whatever has the form of an e-mail address, a phone number, a card or account number, or a national id.

call +44 20 7946 0958 before 2024-01-31  ->  call REDACTED before 2024-01-31
"""

import re
from collections.abc import Callable

from headwater_parsers.sql.lexical.layouts import DIGITS_TO_ZERO

MASK = "REDACTED"  # valid in SQL as a bare word, and inside any string or comment

# A path or a URL may name a dataset, as in abfss://box@account.dfs.core.windows.net or /Users/pat@example.com/a.
_EMAIL = re.compile(
    r"""(?P<path>(?:://|(?<![^\s'"`(=:,\[])/)[^\s'"`?,;)]*+)
    |(?<![\w.%+-])[\w.%+-]++(?:'[\w.%+-]{1,64}+)?@(?:(?:[^\W_][\w-]{0,62}+\.){1,8}[^\W\d_]{2,24}+(?![\w(@]))""",
    re.VERBOSE,
)
_ENCODED_EMAIL = re.compile(r"(?<![\w.%+/-])[\w.+-]++%40(?:[\w-]++\.){1,8}[a-zA-Z]{2,24}\b")
_NUMBER = re.compile(
    r"""(?<![\w+/])(?<!\w[-.])(?<!\d:)(?=[-+(\dA-Z])(?:
      (?P<iban>[A-Z]{2}\d\d(?:[A-Z\d]{11,30}|(?:[ ][A-Z\d]{4}){2,7}(?:[ ][A-Z\d]{1,3})?))
    | (?P<international>\+[1-9](?:[-. ]?\(?\d\)?){7,14})
    | [2-6]\d{3}(?P<gap>[- ])(?:\d{4}(?P=gap)\d{4}(?P=gap)\d{4}(?:(?P=gap)\d{3})?|\d{6}(?P=gap)\d{4,5})  # a card
    | (?P<card>4\d{12}|(?:[3-6]\d|2[2-7])\d{12,17})
    | (?:1[-. ])?(?:\(\d{3}\)[- ]?\d{3}[-. ]?|\d{3}[-. ]\d{3}[-. ])\d{4}  # a North American phone number
    | (?P<national>\(?0[1-9]\d{0,3}\)?(?:[- ]\d{2,8}){1,4}|0[1-9](?:\.\d\d){4})
    | \d{3}(?P<dash>[- ])\d\d(?P=dash)\d{4}  # a US social security number
    | (?P<canadian>\d{3}[- ]\d{3}[- ]\d{3})
    | (?P<swedish>(?:19|20)?\d\d[01]\d[0-3]\d-\d{4})
    | [A-Z]{2}[ ]?\d\d[ ]?\d\d[ ]?\d\d[ ]?[A-D]  # a UK national insurance number
    | \d{3}\.\d{3}\.\d{3}-\d\d  # a Brazilian CPF
    | (?!(?:19|20)\d\d[ ](?:19|20))[2-9]\d{3}[ ]\d{4}[ ]\d{4}  # an Indian Aadhaar number
    | [A-Z]{3}P[A-Z]\d{4}[A-Z]  # an Indian PAN
    | (?P<spanish>\d{8}-?[A-Z])
    | [A-Z]{6}\d\d[A-EHLMPRST]\d\d[A-Z]\d{3}[A-Z]  # an Italian fiscal code
    | [12][ ]\d\d[ ][01]\d[ ]\d[\dAB][ ]\d{3}[ ]\d{3}(?:[ ]\d\d)?  # a French social security number
    | (?P<chinese>[1-8]\d{5}(?:19|20)\d\d[01]\d[0-3]\d{4}[\dX])
    )(?![\w/]|[-.:]\d|-\w)""",
    re.VERBOSE | re.ASCII,
)
_STARTS_WITH_DATE = re.compile(r"\d\d[- ]\d\d[- ](?:19|20)\d\d(?!\d)|\d\d-\d\d-\d\d ")
_DIGITS_THEN_LETTER = re.compile(rb"00(?:[A-Z]|0000(?: [A-D]|00-[A-Z])| 00 00 [A-D])")


def may_have_personal_form(text: str) -> bool:
    """Test cheaply whether `mask_personal_forms` could change a text."""
    return "@" in text or "%40" in text or may_have_personal_number(text)


def mask_personal_forms(text: str) -> str:
    """Replace each value that looks personal with `MASK`, and keep the text around it."""
    if "@" in text:
        text = _EMAIL.sub(lambda match: match["path"] or MASK, text)
    if "%40" in text:
        text = _ENCODED_EMAIL.sub(MASK, text)
    return _NUMBER.sub(_mask_number, text) if may_have_personal_number(text) else text


def may_have_personal_number(text: str) -> bool:
    """Say whether a text has nine digits in a row, apart from dates and separators, or another part of `_NUMBER`."""
    zeroed = text.encode("utf-8", "surrogatepass").translate(DIGITS_TO_ZERO).replace(b"0000-00-00", b"/")
    joined = zeroed.translate(None, b"-. ()")
    return b"000000000" in joined or b"+00000000" in joined or bool(_DIGITS_THEN_LETTER.search(zeroed))


def _mask_number(match: re.Match[str]) -> str:
    check = _CHECKS.get(match.lastgroup or "")
    return MASK if not check or check(match[0]) else match[0]


def _digits(text: str) -> list[int]:
    return [int(character) for character in text if character.isdigit()]


def _passes_luhn(digits: list[int]) -> bool:
    return (sum(digits[::-2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[-2::-2])) % 10 == 0


def _is_iban(text: str) -> bool:
    compact = text.replace(" ", "")
    return int("".join(str(int(character, 36)) for character in compact[4:] + compact[:4])) % 97 == 1


def _is_chinese_id(text: str) -> bool:
    digits = [*_digits(text[:17]), 10 if text[17] == "X" else int(text[17])]
    return sum(digit << place for place, digit in enumerate(reversed(digits))) % 11 == 1


# A form that other values also have is masked only if it passes its check.
_CHECKS: dict[str, Callable[[str], bool]] = {
    "iban": _is_iban,
    "international": lambda text: not re.fullmatch(r"\+\d+\.\d+", text),
    "card": lambda text: _passes_luhn(_digits(text)) or (len(text) == 18 and _is_chinese_id(text)),
    "national": lambda text: 10 <= len(_digits(text)) <= 12 and not _STARTS_WITH_DATE.match(text),
    "canadian": lambda text: _passes_luhn(_digits(text)),
    "swedish": lambda text: _passes_luhn(_digits(text)[-10:]),
    "spanish": lambda text: "TRWAGMYFPDXBNJZSQVHLCKE"[int(text[:8]) % 23] == text[-1],
    "chinese": _is_chinese_id,
}
