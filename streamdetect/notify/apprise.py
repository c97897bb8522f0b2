"""Chat, mail, pagers and webhooks, through Apprise."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from zoneinfo import ZoneInfo

from apprise import Apprise, AppriseAsset, NotifyFormat
from apprise.conversion import convert_between

from streamdetect.alerts import Alert
from streamdetect.errors import ConfigError
from streamdetect.notify.destination import Change, Destination, Undelivered
from streamdetect.notify.wording import Message, messages
from streamdetect.settings import Settings

# Apprise escapes text for the markup that it sends. To these it sends text as it is, and they show it as Markdown.
_SHOW_MARKDOWN = ("Discord", "Fluxer", "Guilded", "Mattermost", "Stoat", "Zulip")
# Programs read these, and must get each name exactly.
_WEBHOOKS = ("Form", "JSON", "XML")
# Where `@everyone`, `<@123>`, `<!channel>` or `<at>` would call people. An invisible space there stops it.
_MENTION = re.compile(r"(?<!\w)@|<(?=[!#]|at>)", re.IGNORECASE)

# Its log can quote the address.
logging.getLogger("apprise").propagate = False


class AppriseAddress(Destination):
    def __init__(self, url: str, setting: str, settings: Settings) -> None:
        # After a redirect the request would be a GET, which succeeds and delivers nothing.
        service = Apprise.instantiate(url, asset=AppriseAsset(app_id="streamdetect", http_redirects=False))
        if service is None or not service.enabled:
            raise ConfigError(f"{setting} is not an address that Apprise can use; `apprise --details` lists the forms")
        super().__init__(re.sub(r"[^a-z0-9]+", "-", str(service.service_name).lower()), url)
        self._service, self._apprise, self._settings = service, Apprise(service), settings

    def send(self, changes: Sequence[Change], others: Iterable[Alert]) -> Iterator[Sequence[Change]]:
        for message in messages(changes, others, self._settings.notify.group_by, self._zone):
            body = self._fitted(message)
            with self._apprise.notify(body, message.title, message.tone, NotifyFormat.TEXT) as result:
                if not result:
                    status = re.search(r"error=(\d{3})\b", " ".join(entry.message for entry in result.logs()))
                    raise Undelivered(f"it answered with status {status[1]}" if status else "no answer, or a refusal")
            yield message.changes

    def _zone(self, sensor: str) -> ZoneInfo:
        return ZoneInfo(self._settings.for_sensor(sensor).timezone)

    def _fitted(self, message: Message) -> str:
        """As many lines as the service takes. It would refuse a longer message for ever."""
        markup = self._service.resolve_format(NotifyFormat.TEXT)
        room = self._service.body_maxlen - len(message.title) - 10  # some put the title into the body
        bodies = (self._inert(message.body(lines), markup) for lines in range(len(message.lines), 0, -1))
        fitting = (body for body in bodies if len(_as(markup, body).encode()) <= room)
        return next(fitting, None) or self._inert(message.body(1)[: max(room - 1, 1)] + "…", markup)

    def _inert(self, text: str, markup: NotifyFormat) -> str:
        name = self._service.service_name
        if name not in _WEBHOOKS:
            text = _MENTION.sub("\\g<0>\u200b", text)
        if name in _SHOW_MARKDOWN and markup == NotifyFormat.TEXT:
            text = _as(NotifyFormat.MARKDOWN, text)
        return text


def _as(markup: NotifyFormat, text: str) -> str:
    return str(convert_between(NotifyFormat.TEXT, markup, text))  # type: ignore[no-untyped-call]
