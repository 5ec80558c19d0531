"""Tells operators, by e-mail or webhook, that something needs them. No message has content."""

import logging

from firstlight.core.errors import FirstlightError
from firstlight.core.settings import Settings


def notify(settings: Settings, title: str, body: str) -> None:
    if not settings.notify_urls:
        return

    from apprise import Apprise

    logging.getLogger("apprise").setLevel(
        logging.CRITICAL
    )  # its messages can hold an address's secret
    channels = Apprise()
    if not all(map(channels.add, settings.notify_urls.get_secret_value().split())):
        raise FirstlightError("FIRSTLIGHT_NOTIFY_URLS has an address that Apprise does not know")
    if not channels.notify(body, title):
        raise FirstlightError("a notification could not be sent to one of FIRSTLIGHT_NOTIFY_URLS")
