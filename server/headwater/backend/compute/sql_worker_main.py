"""The program that an SQL worker process runs.

It reads scripts from standard input and writes analyses to standard output. Each is MessagePack, after a 4-byte length.
"""

import gc
import os
import resource
import signal
import sys

import msgspec

from headwater.backend.parent_exit import signal_on_parent_exit
from headwater_parsers.sql.analyser import analyse
from headwater_parsers.sql.script import Script

_MAX_MEMORY_BYTES = 2 * 2**30


def main() -> None:
    """Analyse scripts until standard input is closed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C the server finishes its work, and then stops its workers
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # exit without a traceback if the server died while we were starting
    signal_on_parent_exit(signal.SIGKILL)
    if sys.platform == "linux" and resource.getrlimit(resource.RLIMIT_DATA)[1] == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_DATA, (_MAX_MEMORY_BYTES, _MAX_MEMORY_BYTES))
    requests, responses = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints goes to standard error, where it cannot be mistaken for a response
    decode = msgspec.msgpack.Decoder(Script).decode
    gc.freeze()  # The libraries' own objects are never garbage, and there are very many.
    response = b""  # the first, empty response tells the server that this worker is ready
    while True:
        responses.write(len(response).to_bytes(4) + response)
        responses.flush()
        if not (size := requests.read(4)):
            return
        response = msgspec.msgpack.encode(analyse(decode(requests.read(int.from_bytes(size)))))


if __name__ == "__main__":
    main()
