"""Read what someone typed into a search box, and say how well a name matches it."""

import re
from enum import IntEnum

_MAX_SPLITS = 4
_MAX_WORDS_WITH_SPLITS = 8  # each word of such a search costs Postgres a regular expression


class Fit(IntEnum):
    """How well something matches a search, best first. `queries.search.search_assets` orders assets in the same way."""

    NAME = 0  # its name, or the last parts of its name, is the text
    FIELD = 1  # it is a field whose name, alone or after its table's, is the text
    START = 2  # a part of its name starts with the text
    WORDS = 3  # its name has every word
    FIELD_WORDS = 4  # it is a field that has a word


class SearchTerms:
    """A search's text in lower case. A word such as `orders.total` may be part of a name, or a table and its field."""

    def __init__(self, text: str) -> None:
        self.words = text.lower().split()
        self.text = " ".join(self.words)
        # The parts between spaces and dots, longest first. Whatever matches has each in its names or its fields.
        self.pieces = sorted(dict.fromkeys(re.findall(r"[^ .]+", self.text)), key=len, reverse=True) or self.words
        # The ways to read the whole text as a table and one of its fields.
        self.table_fields = _splits(self.text, "[ .]")
        splittable = self.words if len(self.words) <= _MAX_WORDS_WITH_SPLITS else []
        self.dotted_words = {word: splits for word in splittable if (splits := _splits(word, r"\."))}

    def fit_of_name(self, name: str) -> Fit | None:
        """Return how well the name of an asset, job, datastore or tag matches, or None if it lacks a word."""
        name = name.lower()
        if _ends_with(name, self.text):
            return Fit.NAME
        if any(f"{mark}{self.text}" in f"/{name}" for mark in "./"):
            return Fit.START
        return Fit.WORDS if all(word in name for word in self.words) else None

    def fit_of_field(self, asset_name: str, field: str) -> Fit | None:
        """Return how well a field matches, or None if it has no word."""
        asset_name, field = asset_name.lower(), field.lower()
        if field == self.text or any(field == f and _ends_with(asset_name, table) for table, f in self.table_fields):
            return Fit.FIELD
        has_word = any(word in field for word in self.words) or any(
            _reaches_last_part(asset_name, table) and part in field
            for splits in self.dotted_words.values()
            for table, part in splits
        )
        return Fit.FIELD_WORDS if has_word else None

    def regex_of(self, word: str) -> str:
        """Return what a word matches in an asset's names, followed by a tab and its fields."""
        splits = (
            rf"{regex_escape(table)}[^./\n\t]*(\n.*)?\t.*{regex_escape(part)}"
            for table, part in self.dotted_words.get(word, ())
        )
        return "|".join([regex_escape(word), *splits])

    def field_order(self, asset_name: str, field: str) -> tuple[Fit, int, int]:
        """Return the sort key of a matching field. One with more of the text, or else a shorter one, comes first."""
        pieces = sum(len(piece) for piece in self.pieces if piece in field.lower())
        return self.fit_of_field(asset_name, field) or Fit.FIELD_WORDS, -pieces, len(field)


def like_escape(text: str) -> str:
    """Return a LIKE pattern that matches only this text."""
    return re.sub(r"[\\%_]", r"\\\g<0>", text)


def regex_escape(text: str) -> str:
    """Return a regular expression that matches only this text, both in Postgres and in Python."""
    return re.sub(r"[!-/:-@\[-^`{-~]", r"\\\g<0>", text)


def _splits(text: str, separator: str) -> list[tuple[str, str]]:
    marks = [found.start() for found in re.finditer(separator, text) if 0 < found.start() < len(text) - 1]
    return [(text[:mark], text[mark + 1 :]) for mark in marks[-_MAX_SPLITS:]]


def _ends_with(name: str, parts: str) -> bool:
    return f".{name}".endswith((f".{parts}", f"/{parts}"))


def _reaches_last_part(name: str, text: str) -> bool:
    """`raw.order` is the table of `shop.raw.orders`, whereas `raw` is only its schema."""
    _, found, rest = name.rpartition(text)
    return bool(found) and not re.search("[./]", rest)
