"""The agent tells owners of incidents, through real HTTP and SMTP servers on loopback."""

import asyncio
import email
import email.policy
import json
import queue
import signal
import socket
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import repeat

import asyncpg
import pytest
import requests
from aiosmtpd.controller import Controller
from click.testing import CliRunner

from headwater.cli.main import main
from headwater.client import Client, ServerError
from headwater.collect.agent.config import read_config
from headwater.collect.agent.notifications.delivery import Destination
from headwater.collect.agent.notifications.notifier import Notifier
from headwater.collect.agent.schedule import run_schedule
from headwater.collect.errors import CollectError
from tests.support.catalog import execute
from tests.support.events import event
from tests.support.server import free_port
from tests.support.syncing import command

HOSTILE = "<b>x</b> <!channel> <at>all</at> @here [pay](http://127.0.0.1/x) *y*\nBcc: z@example.com"


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    resolve = socket.getaddrinfo

    def resolve_loopback(host, *arguments, **options):
        assert host == "127.0.0.1", host
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_loopback)
    monkeypatch.setattr(socket, "getfqdn", lambda *_: "localhost")
    monkeypatch.setenv("no_proxy", "*")


class Webhook(ThreadingHTTPServer):
    """Keeps the JSON that is posted to it, unless `status` is that of an error."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), WebhookHandler)
        self.status, self.posts, self.address = 200, queue.Queue(), f"127.0.0.1:{self.server_port}"

    def take(self):
        return [self.posts.get() for _ in range(self.posts.qsize())]

    def titles(self):
        return [post["title"] for post in self.take()]


class WebhookHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.server.status == 200:
            self.server.posts.put(json.loads(body))
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(b"ok")

    def log_message(self, *_):
        pass


@pytest.fixture
def hook():
    with Webhook() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def write_rule(hw, me, pg, hook, tmp_path, monkeypatch):
    """Writes a headwater.toml whose rule covers this test's datastore, and returns its path."""
    hw.register(me, pg)

    def write(url=None, **settings):
        monkeypatch.setenv("HOOK_URL", url or f"json://{hook.address}/s3cret-path")
        rule = {"name": f"{me}/rule", "datastores": [me], "delay": "0s"} | settings
        lines = [f"{key} = {json.dumps(value)}" for key, value in rule.items()]
        text = "\n".join(['poll = "20ms"', "[[notifications]]", 'url = { env = "HOOK_URL" }', *lines])
        (path := tmp_path / "headwater.toml").write_text(text)
        return path

    return write


@pytest.fixture
def notify(hw, write_rule):
    """Sends what is due as an agent that has just started would, and returns the number of messages."""

    def send(url=None, **settings):
        hw.settle()
        with Client(hw.url) as client:
            return Notifier(client, *read_config(write_rule(url, **settings)).notifications).send_due()

    return send


@pytest.fixture
def load(hw, t, me):
    def send(state, hours_ago, *tables):
        time = (datetime.now(UTC) - timedelta(hours=hours_ago)).isoformat()
        runs = [event([], [t(name)], state, job=f"{me}-{name}", eventTime=time) for name in tables or "b"]
        hw.write("POST", "/lineage/batch", runs)

    return send


def test_an_incident_is_sent_once_on_opening_and_once_on_closing_whichever_agent_runs(hw, t, hook, notify, load):
    load("FAIL", 3)
    assert (notify(), notify()) == (1, 0)
    load("FAIL", 2)
    load("FAIL", 4)
    assert notify() == 0
    load("COMPLETE", 1)
    assert (notify(), notify()) == (1, 0)
    (incident,) = hw.items("/incidents", asset=hw.asset(t("b"))["id"])
    assert [(post["title"], post["type"]) for post in hook.take()] == [
        (f"Opened incident {incident['id']}: d.s.b failed", "failure"),
        (f"Closed incident {incident['id']}: d.s.b failed", "success"),
    ]


def test_a_refused_message_is_sent_later_even_if_its_incident_has_closed_by_then(hook, notify, load):
    load("FAIL", 3)
    hook.status = 503
    with pytest.raises(CollectError, match="503") as refusal:
        notify()
    assert "s3cret" not in str(refusal.value)
    load("COMPLETE", 1)
    hook.status = 200
    assert (notify(), notify(), notify()) == (1, 1, 0)
    assert [title.split()[0] for title in hook.titles()] == ["Opened", "Closed"]


def test_a_message_is_not_repeated_if_the_server_was_away_when_it_was_delivered(
    hw, hook, write_rule, load, monkeypatch
):
    def unreachable(*_):
        raise ServerError("the server is down")

    load("FAIL", 3)
    hw.settle()
    with Client(hw.url) as client:
        notifier, rival = (Notifier(client, *read_config(write_rule()).notifications) for _ in range(2))
        with monkeypatch.context() as outage, pytest.raises(ServerError):
            outage.setattr(client, "put", unreachable)
            notifier.send_due()
        assert (rival.send_due(), notifier.send_due(), rival.send_due()) == (0, 0, 0)
    assert len(hook.take()) == 1


def test_old_events_send_nothing_and_many_new_ones_send_one_summary(hook, notify, load):
    tables = [f"t{n}" for n in range(30)]
    assert notify() == 0
    load("FAIL", 100, *(f"old_{name}" for name in tables))
    load("COMPLETE", 4, *tables)
    load("FAIL", 5, *tables)
    assert notify() == 0
    load("FAIL", 2, *tables)
    assert (notify(delay="1h"), notify(), notify()) == (0, 1, 0)
    load("COMPLETE", 1, *tables)
    assert (notify(), notify()) == (1, 0)
    opened, closed = hook.take()
    assert (opened["title"], closed["title"]) == ("30 incidents opened", "30 incidents closed")
    assert opened["message"].endswith("There are 10 more.")


def test_a_table_that_keeps_seeming_late_while_old_events_load_is_not_announced(hw, me, hook, notify, load):
    async def minutes_pass(count):
        earlier = f"noticed_open_at - interval '{count} minutes'"
        await execute(hw.database_url, f"UPDATE incident SET noticed_open_at = {earlier}")

    async def notify_before_the_next_review():
        review = await asyncpg.connect(hw.database_url)
        try:
            await review.execute("SELECT pg_advisory_lock(hashtext('headwater'), 5)")
            load("COMPLETE", 16)
            hw.settle()
            notices = hw.write("POST", f"/notifications/{me}", {"holder": "agent", "datastores": [me]})
            await minutes_pass(60)  # This must come before the review, which may start as soon as the lock is free.
            return notices["items"]
        finally:
            await review.close()

    for hours_ago in (20, 19, 18, 17):
        load("COMPLETE", hours_ago)
    hw.get("/incidents", limit=1)
    asyncio.run(minutes_pass(1))
    assert asyncio.run(notify_before_the_next_review()) == []
    hw.get("/incidents", limit=1)
    assert notify(delay="1h") == 0
    asyncio.run(minutes_pass(61))
    assert notify(delay="1h") == 1


def test_no_rival_repeats_a_message_whose_report_waits_for_a_long_review(hw, me, hook, write_rule, load):
    async def rival_during_review(path, report):
        review, watcher = [await asyncpg.connect(hw.database_url) for _ in range(2)]
        waiting = (
            "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
        )
        await review.execute("SELECT pg_advisory_lock(hashtext('headwater'), 5)")
        await review.execute("UPDATE notification_rule SET held_until = now()")
        requests = []
        for method, body in (("PUT", report), ("POST", {"holder": "rival", "datastores": [me], "delay_seconds": 0})):
            requests.append(asyncio.create_task(asyncio.to_thread(hw.write, method, path, body)))
            while await watcher.fetchval(waiting) < len(requests) and not requests[-1].done():
                await asyncio.sleep(0.02)
        await asyncio.gather(review.close(), watcher.close())
        return (await asyncio.gather(*requests))[1]

    load("FAIL", 1)
    hw.get("/incidents", limit=1)
    due = hw.write("POST", path := f"/notifications/{me}", {"holder": "first", "datastores": [me], "delay_seconds": 0})
    assert len(due["items"]) == 1
    assert asyncio.run(rival_during_review(path, {"holder": "first", "sent": due["items"]}))["items"] == []


def test_a_signal_does_not_come_between_a_message_and_its_report(hw, hook, write_rule, notify, load, monkeypatch):
    def interrupted(*arguments):
        send(*arguments)
        signal.raise_signal(signal.SIGINT)

    load("FAIL", 1, "a", "b")
    hw.settle()
    with monkeypatch.context() as patch:
        send = Destination.send
        patch.setattr(Destination, "send", interrupted)
        assert command(hw, "notify", "--config", write_rule()).exit_code == 1
    assert (len(hook.take()), notify(), notify()) == (1, 1, 0)


def test_a_rule_matches_if_one_asset_at_or_below_the_incident_meets_all_its_conditions(hw, t, me, notify, load):
    hw.emit(event([t("b")], [t("c")]))
    load("FAIL", 1)
    hw.register(f"{me}-other", f"postgres://{me}-other")
    hw.write("PATCH", f"/assets/{hw.asset(t('b'))['id']}", {"owners": ["loaders"], "tier": 3})
    hw.write("PATCH", f"/assets/{hw.asset(t('c'))['id']}", {"owners": ["Finance"], "tier": 1})
    rules = [
        (1, {"owners": ["finance", "hr"], "tiers": [1]}),
        (1, {"owners": ["loaders"], "downstream": False, "reasons": ["failed"]}),
        (0, {"owners": ["finance"], "downstream": False}),
        (0, {"owners": ["loaders"], "tiers": [1]}),
        (0, {"datastores": [f"{me}-other"]}),
        (0, {"reasons": ["late", "anomaly"]}),
    ]
    assert [(notify(name=f"{me}{n}", **rule), rule) for n, (_, rule) in enumerate(rules)] == rules
    with pytest.raises(ServerError, match="no datastore is named 'typo'"):
        notify(datastores=["typo"])


def test_merged_incidents_are_not_announced_again_and_a_withdrawn_one_is_closed(hw, t, me, hook, notify, load):
    for age in range(3, 7):
        load("COMPLETE", age, "b", "c", "d")
    assert notify() == 3
    hw.write("POST", "/connections", {"upstream": t("b"), "downstream": t("c")})
    load("FAIL", 1, "b")
    assert notify() == 0
    load("COMPLETE", 0.5, "b", "c")
    for age in (2, 1):
        load("COMPLETE", age, "d")
    assert (notify(), notify()) == (2, 0)
    assert sorted(post["message"].split()[0] for post in hook.take()[3:]) == ["Later", "d.s.b"]


def test_names_stay_text_in_a_webhook_in_slack_and_in_teams(me, hook, notify, load, monkeypatch):
    from apprise.plugins.slack import NotifySlack

    monkeypatch.setattr(NotifySlack, "webhook_url", f"http://{hook.address}")
    load("FAIL", 1, HOSTILE)
    notify()
    (post,) = hook.take()
    assert post["title"].endswith(": an asset failed") and HOSTILE.replace("\n", "\\n") in post["message"]

    notify("slack://T000/B000/XXXX", name=f"{me}-slack")
    (post,) = hook.take()
    text = post["attachments"][0]["text"]
    assert post["mrkdwn"] is False and "channel" in text and "<" not in text and "@here" not in text

    # Teams is always reached over TLS, which the server here does not speak.
    send = requests.Session.request
    monkeypatch.setattr(
        requests.Session, "request", lambda self, method, url, **more: send(self, method, "http" + url[5:], **more)
    )
    notify(f"workflow://{hook.address}/workflow/signature", name=f"{me}-teams")
    card = hook.take()[0]["attachments"][0]["content"]
    text = card["body"][-1]["text"]
    assert "entities" not in card["msteams"] and "\\*y\\*" in text and "](" not in text and "<at>" not in text


class Mailbox(list):
    """Keeps each e-mail. `refusals` holds the replies that an address gets before it is accepted."""

    def __init__(self):
        self.refusals, self.port = {}, free_port()
        self.url = f"mailto://127.0.0.1:{self.port}?from=headwater@example.com"

    async def handle_RCPT(self, server, session, envelope, address, options):
        if refusal := next(self.refusals.get(address, iter(())), None):
            return refusal
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.append(envelope)
        return "250 OK"


@pytest.fixture
def mailbox():
    smtp = Controller(mailbox := Mailbox(), hostname="127.0.0.1", port=mailbox.port, server_hostname="localhost")
    smtp.start()
    yield mailbox
    smtp.stop()


def test_a_recipient_who_is_refused_does_not_make_the_others_get_a_message_again(notify, load, mailbox):
    mailbox.refusals = {"left@example.com": repeat("550 No such user"), "busy@example.com": iter(["451 Try again"])}
    url = f"{mailbox.url}&to=owner@example.com,left@example.com,busy@example.com"
    load("FAIL", 1)
    with pytest.raises(CollectError, match=r"only some recipients.*left@"):
        notify(url)
    assert notify(url) == 0
    assert sorted(envelope.rcpt_tos for envelope in mailbox) == [["busy@example.com"], ["owner@example.com"]]


def test_names_stay_text_in_an_email(notify, load, mailbox):
    load("FAIL", 1, HOSTILE)
    notify(f"{mailbox.url}&to=owner@example.com")
    load("COMPLETE", 0.5, HOSTILE)
    notify(f"{mailbox.url}&to=owner@example.com&format=html")
    assert [envelope.rcpt_tos for envelope in mailbox] == [["owner@example.com"]] * 2
    opened, closed = (email.message_from_bytes(sent.content, policy=email.policy.default) for sent in mailbox)
    assert opened["Subject"].endswith("an asset failed") and opened["Bcc"] is None
    assert "<b>x</b>" in opened.get_body(("plain",)).get_content() and not opened.get_body(("html",))
    html = closed.get_body(("html",)).get_content()
    assert "&lt;b&gt;x" in html and "<b>" not in html


def test_the_agent_sends_by_itself_and_retries(hw, hook, write_rule, load, caplog):
    hook.status, stopping = 500, threading.Event()
    load("FAIL", 1)
    caplog.handler.addFilter(lambda record: "tried again" in record.getMessage() and not setattr(hook, "status", 200))
    with Client(hw.url) as client:
        agent = threading.Thread(target=run_schedule, args=(client, read_config(write_rule()), stopping))
        agent.start()
        try:
            assert hook.posts.get(timeout=120)["title"].startswith("Opened")
            load("COMPLETE", 0.5)
            assert hook.posts.get(timeout=120)["title"].startswith("Closed")
        finally:
            stopping.set()
            agent.join()
            caplog.handler.filters.clear()
    assert hook.take() == []


@pytest.mark.slow
def test_a_restart_of_the_server_repeats_nothing(hw, notify, load):
    load("FAIL", 1)
    assert notify() == 1
    hw.stop()
    hw.start()
    assert notify() == 0
    load("COMPLETE", 0.5)
    assert notify() == 1


def test_a_test_message_shows_whether_a_destination_works(hook, write_rule):
    result = CliRunner().invoke(main, ["notify", "--test", "--config", str(write_rule())])
    assert (result.exit_code, hook.titles()) == (0, ["A test from Headwater"])
    result = CliRunner().invoke(main, ["notify", "--test", "--config", str(write_rule("nonsense://s3cret"))])
    assert result.exit_code == 1 and "HOOK_URL holds no URL" in result.output and "s3cret" not in result.output


@pytest.mark.parametrize(
    ("setting", "message"),
    [({"owner": ["a"]}, "did you mean 'owners'"), ({"tiers": [0]}, "tiers"), ({"delay": 5}, "a number and a unit")],
)
def test_a_mistake_in_a_rule_is_named(write_rule, setting, message):
    with pytest.raises(CollectError, match=rf"\[\[notifications\]\] .*{message}"):
        read_config(write_rule(**setting))
