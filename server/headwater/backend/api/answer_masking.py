"""Mask answers while the database may still hold what an earlier release stored unmasked.

That lasts from an upgrade until the end of the rebuild that follows it. After that, this costs nothing.
"""

import asyncio
import re
from contextvars import ContextVar
from typing import Any

import msgspec

from headwater.backend.store import queries
from headwater.backend.store.database import Database
from headwater.model.run_errors import error_cause
from headwater_parsers.credentials import MASK, scrub_json
from headwater_parsers.sql.masking.column_names import words

# Whether the answer to the current request must be masked.
masking_due: ContextVar[bool] = ContextVar("masking_due", default=False)

# The members of an answer that hold what a producer or a person wrote, as opposed to names, ids and counts.
_WRITTEN = words(
    "definition description detail error errors event events facets location note remedy sql tags template url"
)
_FORMULAS = words("expression expressions before after transformationDescription")
_CONSTANT = re.compile(r"""'(?:[^'\\]|\\.|'')++'?|(?<![\w.])\d{4,}+(?!\w)""", re.DOTALL)


class MaskingState:
    """Knows whether masking is due. Once it is not, it never is again, so the database is no longer asked."""

    def __init__(self, database: Database) -> None:
        self._database, self._is_due = database, True

    async def refresh(self) -> bool:
        """Say whether masking is due. Call this before reading an answer, and not after."""
        if self._is_due:
            async with self._database.connect() as db:
                self._is_due = await queries.masking.is_due(db) and self._is_due
        return self._is_due


async def masked_if_due(answer: Any) -> Any:
    """Return the answer itself or, if masking is due, a masked copy of it in plain lists and dicts."""
    if not masking_due.get():
        return answer
    return await asyncio.to_thread(lambda: _mask(msgspec.json.decode(msgspec.json.encode(answer)), ""))


def _mask(value: Any, key: str) -> Any:
    if key in _WRITTEN or (key == "reason" and isinstance(value, str)):
        key = "error" if key == "reason" else key
        return scrub_json({key: value})[key]
    if isinstance(value, dict):
        masked = {name: _mask(member, name) for name, member in value.items()}
        if masked.get("error_cause"):  # one line may lack what shows that it holds a secret
            masked["error_cause"] = error_cause(masked["error"])
        return masked
    if isinstance(value, list):
        return [_mask(item, key) for item in value]
    if key in _FORMULAS and isinstance(value, str):
        # A formula does not show whether a constant came from a row or from a secret column, so each one is masked.
        return _CONSTANT.sub(f"'{MASK}'", scrub_json({"expression": value})["expression"])
    return value
