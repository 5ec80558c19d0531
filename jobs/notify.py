"""Tells staff, by e-mail or webhook, that something needs them. No message has content."""

import logging

from firstlight.core.errors import FirstlightError
from firstlight.core.settings import Settings


def notify(settings: Settings, title: str, body: str, to: str = "notify_urls") -> bool:
    """`to` names a setting. The operators stand in if it is unset. False: there is nobody."""
    to = to if getattr(settings, to) else "notify_urls"
    if not (urls := getattr(settings, to)):
        return False

    from apprise import Apprise

    logging.getLogger("apprise").setLevel(logging.CRITICAL)  # it can log an address's secret
    channels, name = Apprise(), f"FIRSTLIGHT_{to.upper()}"
    if not all(map(channels.add, urls.get_secret_value().split())):
        raise FirstlightError(f"{name} has an address that Apprise does not know")
    if not channels.notify(body, title):
        raise FirstlightError(f"a notification could not be sent to one of {name}")
    return True
