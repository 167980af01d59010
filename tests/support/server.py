"""Start a real `headwater serve` process, and use it through its HTTP API and the command line."""

import http.client
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlencode

from tests.support.forking import ForkedCommand
from tests.support.processes import until

COMMAND = [sys.executable, "-m", "headwater.cli.main"]
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith(("HEADWATER_", "PYTHONDONTWRITEBYTECODE")) or "POSTGRES" in name
}


def free_port():
    """Return a loopback port that is not in use."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _interpreter_settings(env):
    """Return the variables that Python reads only as it starts."""
    return {name: value for name, value in env.items() if name.startswith(("PYTHON", "LANG", "LC_", "TZ"))}


_USUAL_SETTINGS = _interpreter_settings(ENVIRONMENT)


def start_command(arguments, stdout, stderr, *, stdin=os.devnull, env=None, cwd=None):
    """Start a command whose streams are the files at these paths, and return its process."""
    arguments, env = list(map(str, arguments)), ENVIRONMENT | (env or {})
    if _interpreter_settings(env) == _USUAL_SETTINGS:
        return ForkedCommand(arguments, (stdin, stdout, stderr), env, cwd or Path.cwd())
    with Path(stdin).open("rb") as source, Path(stdout).open("ab") as output, Path(stderr).open("ab") as errors:
        return subprocess.Popen([*COMMAND, *arguments], stdin=source, stdout=output, stderr=errors, env=env, cwd=cwd)


def headwater(*arguments, input="", **options):
    """Run a command and return the completed process. The options are `env` and `cwd`."""
    with tempfile.TemporaryDirectory() as folder:
        stdin, stdout, stderr = (Path(folder, name) for name in ("stdin", "stdout", "stderr"))
        stdin.write_text(input)
        process = start_command(arguments, stdout, stderr, stdin=stdin, **options)
        try:
            process.wait(180)
        finally:
            process.kill()
        return subprocess.CompletedProcess(arguments, process.returncode, stdout.read_text(), stderr.read_text())


class Server:
    """A server process, used as a context manager. The test fails on exit if the server logged a traceback."""

    def __init__(self, *flags, database_url=None):
        self.database_url, self.key = database_url, None
        self.flags = [*map(str, flags), *(["--database-url", database_url] if database_url else [])]
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._log = tempfile.NamedTemporaryFile(suffix=".log")  # noqa: SIM115

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        output = self.output
        self._log.close()
        assert "Traceback" not in output, output

    @property
    def output(self):
        return Path(self._log.name).read_text()

    def start(self):
        self.process = start_command(["serve", "--port", self.port, *self.flags], self._log.name, self._log.name)
        deadline = time.monotonic() + 120
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                if self.send("GET", "/readyz", prefix="")[0] == 200:
                    return
            except OSError:
                time.sleep(0.05)
        self.stop()
        raise RuntimeError(f"the server did not become ready:\n{self.output}")

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(60)

    def exchange(self, method, path, body=None, headers=None, prefix="/api/v1"):
        """Send a request, and return the response's status, headers and decoded body."""
        raw = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        default_headers = {"Content-Type": "application/json", "Connection": "keep-alive"} | (
            {"Authorization": f"Bearer {self.key}"} if self.key else {}
        )
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            connection.request(method, prefix + path, raw, default_headers | (headers or {}))
            response = connection.getresponse()
            text = response.read()
            is_json = text and "json" in response.getheader("Content-Type", "")
            return response.status, response.headers, json.loads(text) if is_json else text
        finally:
            connection.close()

    def send(self, method, path, body=None, headers=None, prefix="/api/v1"):
        """Send a request, and return the response's status and decoded body."""
        status, _, answer = self.exchange(method, path, body, headers, prefix)
        return status, answer

    def write(self, method, path, body=None):
        """Send a request of any method, assert that it succeeds, and return the decoded body."""
        status, answer = self.send(method, path, body)
        assert 200 <= status < 300, (method, path, status, answer, self.output)
        return answer

    def settle(self, seconds=120):
        """Wait until the server has no pending work."""

        def is_settled():
            pending = self.write("GET", "/status")["pending"]
            assert not (pending and "Traceback" in self.output), f"work is pending:\n{self.output}"
            return not pending

        until(is_settled, lambda: f"work is pending:\n{self.output}", seconds)

    def get(self, path, **query):
        """GET `path` and return the decoded body, once the answer reflects all the input so far."""
        self.settle()

        def current_answer():
            answer = self.write("GET", f"{path}?{urlencode(query)}")
            return None if isinstance(answer, dict) and answer.get("updating") else [answer]

        return until(current_answer, lambda: f"{path} is still updating:\n{self.output}")[0]

    def pages(self, path, **query):
        page = self.get(path, **query)
        yield page
        while page["next"]:
            page = self.get(path, **query, cursor=page["next"])
            yield page

    def items(self, path, **query):
        """Return the items of every page of a list."""
        return [item for page in self.pages(path, **query) for item in page["items"]]

    def cli(self, *arguments, **options):
        """Run a command that talks to this server."""
        env = {"HEADWATER_URL": self.url} | ({"HEADWATER_API_KEY": self.key} if self.key else {})
        return headwater(*arguments, env=env | options.pop("env", {}), **options)

    def load(self, *arguments):
        result = self.cli("load", *arguments)
        assert result.returncode == 0, result.stdout + result.stderr
        return result

    def emit(self, *events):
        for event in events:
            self.write("POST", "/lineage", event)

    def register(self, name, *namespaces, **scope):
        self.write("POST", "/datastores", {"name": name, "namespaces": namespaces, **scope})
        return name

    def history(self, datastore, *statements, **shared):
        """Send query history. Each statement is SQL or a row, and `shared` gives default values for every row."""
        rows = [shared | ({"sql": statement} if isinstance(statement, str) else statement) for statement in statements]
        return self.write("POST", f"/datastores/{datastore}/history", {"statements": rows})

    def inventory(self, datastore, tables, views=None, **more):
        """Send an inventory. `tables` maps names to space-separated fields, and `views` maps some of them to SQL."""
        containers = [
            {"name": name, "fields": [{"name": field} for field in fields.split()]}
            | ({"type": "view", "definition": views[name]} if views and name in views else {"type": "table"})
            for name, fields in tables.items()
        ]
        return self.write("PUT", f"/datastores/{datastore}/inventory", {"containers": containers, **more})

    def find(self, ref):
        """Return the assets that have the dataset's namespace and name."""
        return self.get("/assets", namespace=ref["namespace"], name=ref["name"])["items"]

    def asset(self, ref):
        """Return the details of the only asset that has the dataset's namespace and name."""
        (match,) = self.find(ref)
        return self.get(f"/assets/{match['id']}")

    def about(self, ref, route, **query):
        """GET a route under an asset, such as "graph" or "impact"."""
        return self.get(f"/assets/{self.asset(ref)['id']}/{route}", **query)

    def gaps(self, ref):
        return self.items("/gaps", asset=self.asset(ref)["id"])

    def connections(self, within="", **query):
        """Map (upstream label, downstream label) to each connection whose downstream namespace contains `within`."""
        by_labels = {}
        for page in self.pages("/connections", fields="true", limit=1000, **query):
            assets = {asset["id"]: asset for asset in page["assets"]}
            for connection in page["connections"]:
                ends = assets[connection["upstream"]], assets[connection["downstream"]]
                if within in ends[1]["namespace"].lower():
                    key = label(ends[0]), label(ends[1])
                    assert key not in by_labels, f"{key} is listed twice"
                    by_labels[key] = connection | {"ends": ends}
        return by_labels


def label(asset):
    """Return a table's name, or a stored object's full URL, in lower case."""
    is_object = asset["namespace"].startswith(("s3://", "gs://"))
    return (f"{asset['namespace']}/{asset['name']}" if is_object else asset["name"]).lower()


def field_pairs(connection):
    """Return a connection's (upstream field, downstream field) pairs, in lower case."""
    return {(f["upstream"].lower(), f["downstream"].lower()) for f in connection["fields"] if f["downstream"]}


def drawn(server, within):
    """Return the same mapping as `Server.connections`, with each connection reduced to its field pairs."""
    return {pair: field_pairs(connection) for pair, connection in server.connections(within).items()}


def sources(connection):
    """Return the source types of a connection's evidence."""
    return {source["type"] for source in connection["sources"]}
