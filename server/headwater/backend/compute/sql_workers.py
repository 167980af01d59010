"""Analyse SQL in worker processes. They can be killed, so a statement that hangs or crashes costs only a gap."""

import asyncio
import contextlib
import sys
import time
from collections.abc import Mapping

import msgspec
from msgspec.structs import replace

from headwater.backend.cache import WeightedCache
from headwater.backend.store.encoding import encode
from headwater.model.settings import Limits
from headwater_parsers.claims import Gap
from headwater_parsers.sql.script import Analysis, Script, ScriptStep

decode_analysis = msgspec.msgpack.Decoder(Analysis).decode
_WORKER_MODULE = "headwater.backend.compute.sql_worker_main"
_STALL_SECONDS = 0.5  # when no analysis finishes for this long, a batch continues without the remaining ones
_MAX_START_SECONDS = 10  # a worker's start is no stall, unless it takes longer than this
_MAX_UNCOLLECTED = 5000  # analyses that no batch has come back for
_MAX_CACHED_FIELD_FLOWS = 100_000


class SqlWorkersUnavailable(Exception):
    """No worker process can be started. That says nothing about the SQL, so it must not become a gap."""


class _AnalysisFailed(Exception):
    def __init__(self, gap: Gap) -> None:
        self.gap = gap


class _SqlWorker:
    """One worker process, which is started when it is first needed and again after it dies."""

    def __init__(self) -> None:
        self._process: asyncio.subprocess.Process | None = None
        self.ready_at = 0.0  # when the process became ready or, while it starts, when it should be at the latest

    async def start(self) -> asyncio.subprocess.Process:
        if self._process is None or self._process.returncode is not None:
            pipe, self.ready_at = asyncio.subprocess.PIPE, time.monotonic() + _MAX_START_SECONDS
            try:
                self._process = await asyncio.create_subprocess_exec(
                    sys.executable, "-P", "-m", _WORKER_MODULE, stdin=pipe, stdout=pipe, limit=2**20
                )
                await _read_response(self._process)
            except (OSError, asyncio.IncompleteReadError) as error:
                await self.stop()
                raise SqlWorkersUnavailable(f"cannot start a process to analyse SQL: {error!r}") from None
            finally:
                self.ready_at = time.monotonic()
        return self._process

    async def analyse(self, script: Script, timeout_seconds: float) -> Analysis:
        message = encode(script)
        try:
            process = await self.start()
            assert process.stdin
            async with asyncio.timeout(timeout_seconds):
                process.stdin.write(len(message).to_bytes(4) + message)
                return decode_analysis(await _read_response(process))
        except BaseException:
            await self.stop()
            raise

    async def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.wait()


class SqlWorkerPool:
    """A fixed number of worker processes that share the analyses."""

    def __init__(self, limits: Limits, size: int) -> None:
        self._limits = limits
        self._workers = [_SqlWorker() for _ in range(size)]
        # The most recently used worker is taken first, so a second process starts only when it is needed.
        self._idle: asyncio.LifoQueue[_SqlWorker] = asyncio.LifoQueue()
        for worker in self._workers:
            self._idle.put_nowait(worker)
        self._in_progress: dict[bytes, asyncio.Task[Analysis]] = {}
        self._cache: WeightedCache[bytes, Analysis] = WeightedCache(_MAX_CACHED_FIELD_FLOWS)

    async def aclose(self) -> None:
        """Cancel all analyses and stop the processes."""
        for task in self._in_progress.values():
            task.cancel()
        await asyncio.gather(*self._in_progress.values(), return_exceptions=True)
        for worker in self._workers:
            await worker.stop()

    async def analyse_many(self, scripts: Mapping[bytes, Script]) -> dict[bytes, Analysis]:
        """Return the analyses that finish promptly. The others keep running, and a later call collects them."""
        if len(self._in_progress) > _MAX_UNCOLLECTED:
            self._in_progress = {key: task for key, task in self._in_progress.items() if not task.done()}
        new = [key for key in scripts if key not in self._in_progress]
        self._in_progress.update((key, asyncio.create_task(self.analyse(scripts[key]))) for key in new)
        waiting = {self._in_progress[key] for key in new}
        while waiting:
            done, waiting = await asyncio.wait(waiting, timeout=_STALL_SECONDS)
            if not done and time.monotonic() > max(worker.ready_at for worker in self._workers) + _STALL_SECONDS:
                break
        return {key: self._in_progress.pop(key).result() for key in scripts if self._in_progress[key].done()}

    async def analyse_many_cached(
        self, scripts: Mapping[bytes, Script], *, wait: bool = False
    ) -> dict[bytes, Analysis]:
        """Do as `analyse_many`, but keep recent results in memory. With `wait`, return the slow analyses too."""
        cached = self._cache.get_many(scripts)
        missing = {key: script for key, script in scripts.items() if key not in cached}
        if wait:
            new = dict(zip(missing, await asyncio.gather(*map(self.analyse, missing.values())), strict=True))
        else:
            new = await self.analyse_many(missing)
        for key, analysis in new.items():
            self._cache.put(key, analysis, 20 + sum(len(flow.fields) for flow in analysis.flows))
        return cached | new

    async def analyse(self, script: Script) -> Analysis:
        """Analyse one script. A statement that is too large or too slow, or that crashes a worker, becomes a gap."""
        gaps: list[Gap] = []
        steps = []
        for step in script.steps:
            # A character takes at most four bytes, so most texts need not be encoded to be measured.
            if len(step.sql) * 4 > self._limits.sql_bytes and len(step.sql.encode()) > self._limits.sql_bytes:
                detail = f"SQL over the limit of {self._limits.sql_bytes:,} bytes was not read: {_excerpt(step)}"
                gaps.append(Gap("sql_too_large", detail, "Raise --max-sql-bytes and run `headwater rebuild`."))
            else:
                steps.append(step)
        try:
            analysis = await self._run_on_worker(replace(script, steps=tuple(steps)))
        except _AnalysisFailed as failure:
            analysis = await self._analyse_without_failing_steps(replace(script, steps=tuple(steps)), failure)
        return replace(analysis, gaps=(*analysis.gaps, *gaps)) if gaps else analysis

    async def _analyse_without_failing_steps(self, script: Script, failure: _AnalysisFailed) -> Analysis:
        """Try each step alone to find those that fail, and analyse the script without them."""
        working_steps, gaps = [], []
        for step in script.steps if len(script.steps) > 1 else ():
            try:
                await self._run_on_worker(replace(script, steps=(step,)))
                working_steps.append(step)
            except _AnalysisFailed as step_failure:
                gaps.append(step_failure.gap)
        if gaps:
            with contextlib.suppress(_AnalysisFailed):
                analysis = await self._run_on_worker(replace(script, steps=tuple(working_steps)))
                return replace(analysis, gaps=(*analysis.gaps, *gaps))
        return Analysis(gaps=(replace(failure.gap, ref=script.target),))

    async def _run_on_worker(self, script: Script) -> Analysis:
        if not script.steps:
            return Analysis()
        seconds = self._limits.analysis_seconds
        worker = await self._idle.get()
        try:
            for _ in range(3):  # the operating system may have killed a worker for reasons unrelated to this script
                with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError, RuntimeError):
                    return await worker.analyse(script, seconds)
        except TimeoutError:
            detail = f"Analysis took over the limit of {seconds:g} s: {_excerpt(script.steps[0])}"
            remedy = "Raise --max-analysis-seconds and run `headwater rebuild`."
            raise _AnalysisFailed(Gap("sql_too_slow", detail, remedy)) from None
        finally:
            self._idle.put_nowait(worker)
        detail = f"The analyser crashed or ran out of memory on: {_excerpt(script.steps[0])}"
        raise _AnalysisFailed(Gap("sql_too_large", detail, "Split the statement, or add its connections by hand."))


async def _read_response(process: asyncio.subprocess.Process) -> bytes:
    assert process.stdout
    return await process.stdout.readexactly(int.from_bytes(await process.stdout.readexactly(4)))


def _excerpt(step: ScriptStep) -> str:
    return " ".join(step.sql[:300].split())[:100] + "…"
