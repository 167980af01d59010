"""Wait for and inspect the processes that a test started."""

import time
from pathlib import Path


def until(condition, explain=str, seconds=90):
    """Poll `condition` and return its first true result. After `seconds`, fail with the message from `explain`."""
    started = time.monotonic()
    while not (result := condition()):
        waited = time.monotonic() - started
        assert waited < seconds, explain()
        time.sleep(min(0.02 + waited / 10, 0.25))  # Polling takes the CPU from whatever is being waited for.
    return result


def descendants(pid, *words):
    """Return the ids of a process's descendants. With `words`, keep those whose command line contains any of them."""
    try:
        tasks = Path(f"/proc/{pid}/task").iterdir()
        children = [int(child) for task in tasks for child in (task / "children").read_text().split()]
        command_lines = {child: Path(f"/proc/{child}/cmdline").read_text() for child in children}
    except OSError:
        return []
    matching = [child for child, line in command_lines.items() if not words or any(word in line for word in words)]
    return matching + [descendant for child in children for descendant in descendants(child, *words)]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def peak_megabytes(pid):
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024
