"""Tells staff, by e-mail or webhook, that something needs them. No message has content."""

import logging

from firstlight.core.errors import FirstlightError
from firstlight.core.settings import Settings

log = logging.getLogger(__name__)


def notify(settings: Settings, title: str, body: str, to: str = "notify_urls") -> bool:
    """`to` names a setting. The operators stand in if none of it works. False: there is nobody."""
    names = [name for name in dict.fromkeys([to, "notify_urls"]) if getattr(settings, name)]
    for name in names:
        from apprise import Apprise

        logging.getLogger("apprise").setLevel(logging.CRITICAL)  # it can log an address's secret
        urls = getattr(settings, name).get_secret_value().split()
        sent = [bool((channel := Apprise(url)) and channel.notify(body, title)) for url in urls]
        if not all(sent):
            log.error("an address in FIRSTLIGHT_%s is mistyped, or took no message", name.upper())
        if any(sent):
            return True
    if names:
        raise FirstlightError(f"no address in FIRSTLIGHT_{names[0].upper()} took the message")
    return False
