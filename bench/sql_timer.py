"""Time the analyser that is on `PYTHONPATH`, which may be an earlier release's.

Each line of standard input is a number of repeats and a question in JSON. Each answer is the median CPU time in
milliseconds. The analyser has no cache, so each repeat does the full work.
"""

import statistics
import sys
import time

import msgspec

from headwater_parsers.sql import standalone
from headwater_parsers.sql.analyser import analyse


def main() -> None:
    names = vars(standalone)  # Release 0.1.0 has other names for these two functions.
    build_script = names.get("build_script") or names["script_of"]
    build_answer = names.get("build_answer") or names["answer_of"]
    for line in sys.stdin:
        repeats, question = msgspec.json.decode(line, type=tuple[int, standalone.SqlQuestion])
        times = []
        for _ in range(repeats + 1):
            start = time.process_time()
            build_answer(analyse(build_script(question)))
            times.append((time.process_time() - start) * 1000)
        print(statistics.median(times[1:]), flush=True)  # The first call loads the dialect, so it is left out.


if __name__ == "__main__":
    main()
