"""A deployment's rules. The database keeps them, so that every worker and view has the same."""

import json

from firstlight.core.database import Database
from firstlight.core.settings import Settings

RULES = (
    "setting",
    "age_of_majority",
    "minimum_age",
    "grace_days",
    "retention_days",
    "donation_days",
)


def declare(database: Database, settings: Settings) -> None:
    """Record each rule that the settings give. One that they leave unset stays as it is."""
    given = settings.model_dump(include=set(RULES), exclude_none=True)
    if given.items() <= database.deployment()._asdict().items():
        return
    with database.transaction():
        database.set_policy(**dict.fromkeys(RULES) | given)
        database.audit(action="policy", participant=None, detail=json.dumps(given))
