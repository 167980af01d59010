"""Time the web app on a table with 3,000 readers and on a graph of 500 tables, compared with a small graph.

With --against, another commit's server and web app take turns with this checkout's in one browser.
"""

import argparse
import json
import random
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from itertools import pairwise, product
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

from bench.environment import BenchEnvironment, bench_environment
from bench.report import show
from headwater.backend.api.web.static_files import BUILD_DIR
from headwater.client import Client

NAMESPACE = "postgres://bench:5432"
OFFLINE_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
IS_DRAWN_JS = "!!document.querySelector('.canvas[aria-busy=false] article')"
FRAMES = 20
CHECKOUT = Path(__file__).parents[1]
Pairs = list[tuple[str, str]]
Clock = Callable[[], float]  # in seconds


def _layers(name: str, count: int, width: int) -> Pairs:
    """Generate layers of tables under one root. Each table has up to three inputs from the three layers before it."""
    rng = random.Random(1)
    layers = [[name], *([f"{name}_{layer}_{number}" for number in range(width)] for layer in range(count))]
    pairs = {(rng.choice(above), table) for above, layer in pairwise(layers) for table in layer}
    for depth, layer in enumerate(layers[1:], 1):
        earlier = [table for above in layers[max(depth - 3, 0) : depth] for table in above]
        pairs |= {(upstream, table) for table in layer for upstream in rng.choices(earlier, k=rng.randint(0, 2))}
    return sorted(pairs)


def _publish(client: Client, root: str, pairs: Pairs) -> str:
    """Publish the connections, and return the id of the root asset."""
    ref = partial(dict[str, str], namespace=NAMESPACE)
    connections = [{"upstream": ref(name=f"d.s.{up}"), "downstream": ref(name=f"d.s.{down}")} for up, down in pairs]
    client.put(f"/publications/catalog/{root}", {"connections": connections})
    client.wait_until_settled()
    return str(client.get("/assets", namespace=NAMESPACE, name=f"d.s.{root}")["items"][0]["id"])


def _cpu_clock(browser: Browser) -> Clock:
    """Return a clock that counts the CPU time of the browser's processes, which depends little on other load."""
    session, latest = browser.new_browser_cdp_session(), dict[int, float]()

    def read() -> float:
        latest.update((one["id"], one["cpuTime"]) for one in session.send("SystemInfo.getProcessInfo")["processInfo"])
        return sum(latest.values())

    return read


def _milliseconds(clock: Clock, page: Page, step: Callable[[], object], done: str = "true") -> float:
    """Time a step, up to the frame that shows its result."""
    started = clock()
    step()
    page.evaluate(f"async () => {{ do await new Promise(requestAnimationFrame); while (!({done})); }}")
    page.evaluate("new Promise(requestAnimationFrame)")
    return (clock() - started) * 1000


def _time_steps(clock: Clock, page: Page, url: str, asset: str, root: str) -> dict[str, float]:
    timed = partial(_milliseconds, clock, page)

    def click(label: str) -> Callable[[], object]:
        return partial(page.evaluate, f"document.querySelector({json.dumps(f'button[aria-label={label!r}]')}).click()")

    figures = {"open its page": timed(partial(page.goto, f"{url}/assets/{asset}"), IS_DRAWN_JS)}
    everything = partial(page.goto, f"{url}/assets/{asset}?open={asset}.downall1")
    figures["open it with all downstream"] = timed(everything, IS_DRAWN_JS)
    figures["select a card"] = timed(click(f"d.s.{root}"), "document.querySelector('aside')")
    page.mouse.move(10, 600)
    page.mouse.down()
    figures["a frame of panning"] = timed(partial(page.mouse.move, 110, 500, steps=FRAMES)) / FRAMES
    page.mouse.up()
    return figures


def _build_at(environment: BenchEnvironment, commit: str) -> None:
    """Build another commit's web app into that commit's server, with the libraries that are installed now."""
    source = Path(environment.python_path_at(commit).partition(":")[0]).parent
    archive = subprocess.run(["git", "archive", commit, "web"], cwd=CHECKOUT, stdout=subprocess.PIPE, check=True)
    subprocess.run(["tar", "-x", "-C", source], input=archive.stdout, check=True)
    (source / "web" / "node_modules").symlink_to((CHECKOUT / "web" / "node_modules").resolve())
    subprocess.run(["npm", "run", "--silent", "build", "--", "--logLevel=error"], cwd=source / "web", check=True)


def _medians(rounds: list[dict[str, float]]) -> dict[str, float]:
    return {step: statistics.median(timings[step] for timings in rounds) for step in rounds[0]}


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m bench web", description=__doc__)
    parser.add_argument("--against", metavar="COMMIT", help="a commit to compare with")
    parser.add_argument("--rounds", type=int, default=5, help="how many times each step is timed")
    parser.add_argument("--cpu", action="store_true", help="count the browser's CPU time in place of elapsed time")
    options = parser.parse_args(arguments)
    if not (chromium := shutil.which("chromium")) or not (BUILD_DIR / "index.html").exists():
        print("\nThe web app is not measured: that needs `make web chromium`.")
        return
    graphs = {
        "small": ("10 tables", _layers("small", 3, 3)),
        "hub": ("3,000 readers of one table", [("hub", f"reader_{number}") for number in range(3000)]),
        "mesh": ("500 tables in ten layers", _layers("mesh", 10, 50)),
    }
    with bench_environment() as environment, ExitStack() as stack:
        urls = [stack.enter_context(environment.headwater()).url]
        if options.against:
            _build_at(environment, options.against)
            urls.append(stack.enter_context(environment.headwater_at(options.against)).url)
        clients = {url: stack.enter_context(Client(url)) for url in urls}
        ids = {(url, root): _publish(clients[url], root, pairs) for url in urls for root, (_, pairs) in graphs.items()}
        playwright = stack.enter_context(sync_playwright())
        browser = playwright.chromium.launch(executable_path=chromium, args=[*OFFLINE_FLAGS, "--disable-gpu"])
        page = browser.new_page(viewport={"width": 1440, "height": 860}, reduced_motion="reduce")
        clock = _cpu_clock(browser) if options.cpu else time.perf_counter
        timings: dict[tuple[str, str], list[dict[str, float]]] = {key: [] for key in ids}
        for number, root in product(range(options.rounds), graphs):
            # The two take turns to go first, so that neither always meets a warmer browser.
            for url in urls[::-1] if number % 2 else urls:
                page.goto(f"{url}/healthz")
                timings[url, root].append(_time_steps(clock, page, url, ids[url, root], root))
    medians = {key: _medians(rounds) for key, rounds in timings.items()}
    small = medians[urls[0], "small"]
    show(f"The web app on {graphs['small'][0]}, ms", small)
    for root, (title, _) in graphs.items():
        figures = medians[urls[0], root]
        if root != "small":
            show(f"On {title}, as a multiple", {step: figures[step] / small[step] for step in figures})
        if options.against:
            ratios = {step: figures[step] / medians[urls[1], root][step] for step in figures}
            show(f"On {title}, as a multiple of the time of {options.against}", ratios)
