"""The content of a string variable, as far as the script spells it out.

A part that is only known at run time is `UNKNOWN_TEXT`. If branches choose between several texts for that part, one
more character follows it, which is the number of that choice. Code that ignores choices thus takes them for unknown.
"""

import re

UNKNOWN_TEXT = "\ue000"  # a private-use character, as are the numbers of choices
_FIRST_NUMBER, _LAST_NUMBER = 0xF0000, 0xFFFFD
_CHOICE = re.compile(f"{UNKNOWN_TEXT}([{chr(_FIRST_NUMBER)}-{chr(_LAST_NUMBER)}])")
NULL_TEXT = UNKNOWN_TEXT + chr(_FIRST_NUMBER)  # that of a variable that has no value yet: a choice among no texts
_MAX_TEXTS = 8
_MAX_CHARS = 200_000


class TextChoices:
    """The choices of one session."""

    def __init__(self) -> None:
        self._choices: list[tuple[str, ...]] = [()]

    def either(self, first: str, second: str) -> str:
        """Return the text of a variable that has one of two texts."""
        if first == second or NULL_TEXT in (first, second):
            return second if first == NULL_TEXT else first
        if UNKNOWN_TEXT in (first, second) or _FIRST_NUMBER + len(self._choices) > _LAST_NUMBER:
            return UNKNOWN_TEXT
        texts = tuple(dict.fromkeys((*self.expand(first), *self.expand(second))))
        if len(texts) > _MAX_TEXTS or sum(map(len, texts)) > _MAX_CHARS:
            return UNKNOWN_TEXT
        self._choices.append(texts)
        return UNKNOWN_TEXT + chr(_FIRST_NUMBER + len(self._choices) - 1)

    def expand(self, text: str) -> list[str]:
        """Return every text that the choices in a text allow. Choices that would make too many are unknown."""
        texts = [text]
        for number in dict.fromkeys(_CHOICE.findall(text)):
            index, choice = ord(number) - _FIRST_NUMBER, UNKNOWN_TEXT + number
            options = self._choices[index] if index < len(self._choices) else ()
            added_chars = text.count(choice) * sum(map(len, options)) * len(texts)
            if not options or len(options) * len(texts) > _MAX_TEXTS or added_chars > _MAX_CHARS:
                options = (UNKNOWN_TEXT,)
            texts = [one.replace(choice, option) for one in texts for option in options]
        return texts


def without_choices(text: str) -> str:
    """Return a text in which each choice is simply unknown."""
    return _CHOICE.sub(UNKNOWN_TEXT, text)
