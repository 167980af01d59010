"""Tell from a formula's text whether it only counts a field, so that none of the field's values is passed on.

    COUNT(DISTINCT email)                  ->  only counts
    ROUND(n) /* n = COUNT(email) */        ->  only counts
    COUNT(email) || MAX(email)             ->  does not

The text may be SQL, DAX or a Tableau calculation. In any doubt the answer is no, because that hides no value.
"""

import re
from collections.abc import Iterable, Iterator

from headwater_parsers.member_paths import member_within

_COUNT = (
    r"count(?:_big|_if|if|_distinct|[adx]|ax|blank|rows)?|approx(?:imate)?_?(?:count_?distinct|distinct(?:count)?)"
    r"|distinctcount(?:noblank)?|hll|regr_count|uniq(?:exact)?"
)
_HAS_COUNT = re.compile(rf"\b(?:{_COUNT})\s*\(", re.IGNORECASE)
_NAME = r"""(?:[^\W\d][\w$#]*+|"(?:[^"]|"")*+"|`[^`]*+`|\[[^\]]*+\])"""
_TOKEN = re.compile(
    rf"""(?P<ignored>'(?:[^']|'')*+'|(?:\bas\b|::)\s*\w+(?:\s+precision)?|\d[\w.]*+|\s+)
    |(?P<count>(?:{_COUNT})\s*\()|(?P<open>(?:\w++\s*)?\()|(?P<name>{_NAME}(?:\.{_NAME})*+)|(?P<other>/\*|\*/|.)""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
_KEYWORDS = re.compile(
    "and|asc|between|by|case|current|desc|distinct|else|end|false|following|in|is|like|not|null|nulls|or|order"
    "|partition|preceding|range|row|rows|then|true|unbounded|when|where"
)

# For each step of a formula, the names that it uses outside counts. The last step is "", and a name is its parts.
_Steps = dict[str, set[tuple[str, ...]]]


def only_counts(formula: str, field: str, other_inputs: Iterable[str] = ()) -> bool:
    """Say whether a formula uses a field, or a member such as `payload.email`, only inside counts.

    `other_inputs` are the columns that it is known to use, in lower case. Any further name might be the field's alias.
    """
    if not _HAS_COUNT.search(formula):
        return False
    others = set(other_inputs)
    return all(steps and _hides(steps, field.lower(), others) for steps in _alternatives(formula))


def _hides(steps: _Steps, field: str, others: set[str]) -> bool:
    column = field.partition(".")[0]
    harmless_steps: set[str] = set()

    def is_harmless(parts: tuple[str, ...]) -> bool:
        start = parts[:2]  # a column comes first, or after its table's alias
        if named_steps := steps.keys() & start:
            return named_steps <= harmless_steps
        if column not in start:
            return not others.isdisjoint(start)
        name = ".".join(parts[parts.index(column) :])
        return parts.count(column) == 1 and member_within(name, field) is None and member_within(field, name) is None

    while found := [step for step in steps.keys() - harmless_steps if all(map(is_harmless, steps[step]))]:
        harmless_steps.update(found)
    return "" in harmless_steps


def _alternatives(formula: str) -> Iterator[_Steps | None]:
    """Yield the steps of each of a text's formulas, which its comment names, or None if the text was cut short."""
    steps: _Steps = {"": set()}
    step, depth, in_comment, expects_name = "", 0, False, False
    for token in _TOKEN.finditer(formula):
        kind, text = token.lastgroup, token[0].lower()
        if depth:
            depth += (kind in ("count", "open")) - (text == ")")
        elif kind == "count":
            depth = 1
        elif kind == "name" and expects_name:
            step, expects_name = text.strip('"`[]'), False
            steps.setdefault(step, set())
        elif kind == "name" and not _KEYWORDS.fullmatch(text):
            steps[step].add(tuple(part.strip('"`[]') or "?" for part in text.split(".")))
        elif text == "/*" or (text == ";" and in_comment):
            in_comment = expects_name = True
        elif text == "*/":
            step, in_comment, expects_name = "", False, False
        elif text == ";":
            yield steps
            steps = {"": set()}
        elif text in ("…", "'"):
            yield None
    yield None if depth else steps
