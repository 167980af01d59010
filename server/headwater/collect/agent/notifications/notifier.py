"""Send what one rule has yet to say. The server remembers what was sent, so the agent keeps no state of its own."""

import logging
import threading
import uuid
from collections.abc import Sequence

import msgspec

from headwater.client import Client, ServerError
from headwater.client.urls import segment
from headwater.collect.agent.notifications.delivery import Destination, PartlyDelivered
from headwater.collect.agent.notifications.messages import messages_for
from headwater.collect.agent.notifications.settings import NotificationSettings
from headwater.collect.agent.result import sanitise_message
from headwater.collect.errors import CollectError
from headwater.model.incidents import Notice, NoticeReport, NoticeRequest, Notices

log = logging.getLogger(__name__)

_MAX_RETRY_SECONDS = 600


class Notifier:
    """Sends the messages of one rule."""

    def __init__(self, client: Client, rule: NotificationSettings) -> None:
        self._client, self._rule = client, rule
        self._path, self._holder = f"/notifications/{segment(rule.name)}", uuid.uuid4().hex
        self._unreported: list[Notice] = []  # delivered, but the server has yet to hear of it

    def run(self, poll_seconds: float, stopping: threading.Event) -> None:
        """Send messages as they come due, until `stopping` is set. The pause doubles after each failure."""
        pause, last_warning = poll_seconds, ""
        while not stopping.is_set():
            try:
                self.send_due(stopping)
                pause, last_warning = poll_seconds, ""
            except PartlyDelivered as error:
                log.warning("%s", sanitise_message(f"{self._rule.name}: {error}; it will not be sent again"))
                pause = poll_seconds
            except Exception as error:
                if stopping.is_set():
                    return
                if str(error) != last_warning:
                    is_expected = isinstance(error, CollectError | ServerError)
                    warning = sanitise_message(f"{self._rule.name}: {error}; it will be tried again")
                    log.warning("%s", warning, exc_info=not is_expected)
                pause, last_warning = min(pause * 2, max(_MAX_RETRY_SECONDS, poll_seconds)), str(error)
            stopping.wait(pause)

    def send_due(self, stopping: threading.Event | None = None) -> int:
        """Send what is due, and return the number of messages. What nobody takes stays due. A failure is raised."""
        destination = Destination(self._rule.url)
        if self._unreported:
            self._report()
        due = self._take_due()
        sent = 0
        failure: CollectError | None = None
        for message in messages_for(due):
            try:
                destination.send(message)
            except PartlyDelivered as error:
                is_held, failure = self._report(message.notices), failure or error
            except CollectError as error:  # the service may refuse only this one, so the others are still tried
                is_held, failure = self._report(), error
            else:
                is_held, sent = self._report(message.notices), sent + 1
                log.info("%s", sanitise_message(f"{self._rule.name}: sent {message.title}"))
            if not is_held or (stopping and stopping.is_set()):
                break
        if due.items:
            self._report(release=True)
        if failure:
            raise failure
        return sent

    def _take_due(self) -> Notices:
        rule = self._rule
        request = NoticeRequest(
            holder=self._holder,
            reasons=rule.reasons,
            owners=rule.owners,
            tiers=rule.tiers,
            datastores=rule.datastores,
            downstream=rule.downstream,
            delay_seconds=rule.delay.total_seconds(),
            max_age_seconds=rule.max_age.total_seconds(),
        )
        return msgspec.convert(self._client.request("POST", self._path, request), Notices)

    def _report(self, sent: Sequence[Notice] = (), *, release: bool = False) -> bool:
        """Tell the server what was delivered, and return whether this agent still holds the rule."""
        self._unreported += sent
        answer = self._client.put(self._path, NoticeReport(self._holder, tuple(self._unreported), release))
        self._unreported = []
        return bool(answer["held"])
