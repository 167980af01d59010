"""Run `headwater` in a process of its own, without the second that a new interpreter spends on imports.

Each process is forked from one that has imported the commands and done nothing else, so it shares no state with the
test. A server's writer and workers are still new interpreters.
"""

import multiprocessing.connection
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from headwater.cli.main import COMMANDS, main

_FORK_SERVER = multiprocessing.get_context("forkserver")
_FORK_SERVER.set_forkserver_preload(
    [
        __name__,
        *(function.partition(":")[0] for function in COMMANDS.values()),
        "headwater.backend.serving.server",
        "headwater.backend.api.app",
        "httpcore",
        "pytest",  # multiprocessing imports the test process's main script in each child
    ]
)
_LOCK = threading.Lock()  # Two threads that poll one process could lose its exit status.


class ForkedCommand:
    """A running command, with the methods of `subprocess.Popen` that tests use. `streams` are three paths."""

    def __init__(self, arguments, streams, env, cwd):
        self.args = arguments
        self._process = _FORK_SERVER.Process(target=_run, args=(arguments, streams, env, cwd), daemon=True)
        with _LOCK:
            self._process.start()
        self.pid = self._process.pid

    def poll(self):
        with _LOCK:
            return self._process.exitcode

    returncode = property(poll)

    def wait(self, timeout):
        multiprocessing.connection.wait([self._process.sentinel], timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _run(arguments, streams, env, cwd):
    multiprocessing.current_process().daemon = False  # so that it may have children of its own
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    for descriptor, (name, path) in enumerate(zip(("stdin", "stdout", "stderr"), streams, strict=True)):
        with Path(path).open("ab" if descriptor else "rb") as file:
            os.dup2(file.fileno(), descriptor)
        errors = "backslashreplace" if name == "stderr" else None
        stream = open(descriptor, "w" if descriptor else "r", buffering=1, errors=errors, closefd=False)  # noqa: SIM115
        setattr(sys, name, stream)
    sys.argv = ["headwater", *arguments]
    main(prog_name="headwater")
