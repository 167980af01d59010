"""Deliver a message through Apprise."""

import logging
import re

import apprise

from headwater.collect.agent.notifications.messages import Message
from headwater.collect.errors import CollectError
from headwater.collect.secrets import Secret, redact

# These pass text on as it is. Any other service may be a chat that acts on mentions and links, even in plain text.
_VERBATIM_SCHEMES = frozenset({"json", "jsons", "form", "forms", "xml", "xmls", "mailto", "mailtos"})
# The places at which `@channel`, `<!here>`, `<at>` and `[text](link)` stop working if they are split.
_CHAT_MARKUP = re.compile(r"(?<=@)(?<![A-Za-z0-9]@)|(?<=@)(?=everyone|here)|(?<=<)(?=\S)|(?<=\])(?=[(\[:])")
_ZERO_WIDTH_SPACE = "\u200b"
_RETRIES_FOR_SEVERAL_RECIPIENTS = 2  # Apprise makes them at once, and only for those who have not taken the message.


class PartlyDelivered(CollectError):
    """Some recipients took a message, so sending it again would repeat it for them."""


class Destination:
    """The service that an Apprise URL names. Raises `CollectError` if the URL cannot be read or used."""

    def __init__(self, url: Secret) -> None:
        # Apprise's own log may quote parts of the URL. Its reasons for a failure are taken from its result instead.
        logging.getLogger("apprise").propagate = False
        # Without images, a message refers to no address of Apprise's.
        asset = apprise.AppriseAsset(
            app_id="Headwater", app_desc="Headwater", app_url="", image_url_mask="", image_url_logo=""
        )
        service = apprise.Apprise.instantiate(address := url.reveal().strip(), asset=asset)
        if not service:
            raise CollectError(f"{url} holds no URL that Apprise can use; docs/how-to/notify-owners.md has examples")
        self.service_name = str(service.service_name)
        self._is_verbatim = address.partition(":")[0].lower() in _VERBATIM_SCHEMES
        self._apprise = apprise.Apprise(service, asset=asset)
        self._has_reached_anyone = False
        if len(service) > 1:
            service.retry = max(service.retry, _RETRIES_FOR_SEVERAL_RECIPIENTS)
        mark_delivered = service.mark_delivered

        def note_delivery(key: object, per_message: bool = False) -> None:
            self._has_reached_anyone |= not per_message
            mark_delivered(key, per_message)

        # Apprise's result does not tell a message that some recipients took from one that none did.
        service.mark_delivered = note_delivery  # type: ignore[method-assign]

    def send(self, message: Message) -> None:
        """Deliver a message, or raise `CollectError`. That is `PartlyDelivered` if only some recipients took it."""
        self._has_reached_anyone = False
        body = message.body if self._is_verbatim else _CHAT_MARKUP.sub(_ZERO_WIDTH_SPACE, message.body)
        result = self._apprise.notify(
            body, message.title, message.kind, body_format=apprise.NotifyFormat.TEXT, interpret_escapes=False
        )
        if not result:
            reasons = "; ".join(dict.fromkeys(entry.message for entry in result.logs())) or "it gave no reason"
            if self._has_reached_anyone:
                raise PartlyDelivered(
                    redact(f"{self.service_name} took the message for only some recipients: {reasons}")
                )
            raise CollectError(redact(f"{self.service_name} did not take the message: {reasons}"))
