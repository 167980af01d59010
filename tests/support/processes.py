"""Wait for, and look at, the processes that a test started."""

import time
from pathlib import Path


def until(condition, explain=str):
    deadline = time.monotonic() + 90
    while not (found := condition()):
        assert time.monotonic() < deadline, explain()
        time.sleep(0.02)
    return found


def descendants(pid, *words):
    """Those whose command line holds one of the words, if any is given."""
    try:
        tasks = Path(f"/proc/{pid}/task").iterdir()
        children = [int(child) for task in tasks for child in (task / "children").read_text().split()]
        lines = {child: Path(f"/proc/{child}/cmdline").read_text() for child in children}
    except OSError:
        return []
    own = [child for child, line in lines.items() if not words or any(word in line for word in words)]
    return own + [further for child in children for further in descendants(child, *words)]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def peak_megabytes(pid):
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024
