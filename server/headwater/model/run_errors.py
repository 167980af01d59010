"""Find the line of a run's error that says why it failed."""

import re

_MAX_LENGTH = 300
_LONG_ERROR_LINES = 10
_EXCEPTION = re.compile(r"[\w.$]*(?:Error|Exception)(?::|$)")


def error_cause(error: str) -> str:
    """Return the cause in one line. A stack trace ends with it, whereas most other errors start with it."""
    lines = [line.rstrip() for line in error.strip().splitlines() if line.strip()] or [""]
    last_frame = max((index for index, line in enumerate(lines) if line.lstrip().startswith('File "')), default=None)
    after_frames = [] if last_frame is None else [line for line in lines[last_frame + 1 :] if not line[0].isspace()]
    causes = [line.removeprefix("Caused by: ") for line in lines if line.startswith("Caused by: ")]
    if found := causes[-1:] or after_frames[:1] or [line for line in lines if _EXCEPTION.match(line)][-1:]:
        return found[0][:_MAX_LENGTH]
    last = next(line for line in reversed(lines) if not line[:1].isspace())
    if len(lines) > _LONG_ERROR_LINES and last != lines[0]:
        return f"{lines[0][: _MAX_LENGTH // 3]} … {last}"[:_MAX_LENGTH]
    return lines[0][:_MAX_LENGTH]
