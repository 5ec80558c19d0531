"""A language model's few sentences on why a post was flagged. Written only on request."""

import json
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from firstlight.consent import gate
from firstlight.core.database import Database
from firstlight.core.errors import FirstlightError
from firstlight.core.posts import PreparedPost
from firstlight.core.settings import Settings
from firstlight.jobs.session import session
from firstlight.models.language import LanguageModel
from firstlight.processing import versions
from firstlight.processing.anonymize import anonymize


@dataclass(frozen=True, repr=False)
class Explanation:
    """`text` is model-written. It is a guess made afterwards, and not how the score came about."""

    conditions: tuple[str, ...]
    written_by: str
    text: str


def explain(settings: Settings, post: UUID) -> Explanation:
    """Explain a post, named as in `analytics.post_scores`. A second request reads the first."""
    with session(settings) as (database, keys):
        profile = versions.in_force(settings, database)
        if not isinstance(profile.model, LanguageModel):
            raise FirstlightError(
                "an explanation needs a language model: FIRSTLIGHT_PROFILE=gpu, or "
                "FIRSTLIGHT_ENDPOINT_URL"
            )
        version = profile.pipeline().version
        row = _reviewable(database, post)
        detail = json.dumps({"post": str(post), "for": "an explanation"})
        database.audit(action="read", participant=row.participant, detail=detail)
        key = keys.by_participant(database, [row.participant])[row.participant]
        if stored := database.explanation(revision=row.id, written_by=version):
            text = key.open("explanation", bytes(stored)).decode()
            return Explanation(tuple(row.conditions), version, text)

        prepared = PreparedPost.model_validate_json(key.open("prepared", bytes(row.sealed)))
        written = profile.model.explain(prepared, row.conditions)
        [text] = anonymize([written], profile.preparer.tagger)  # a model can make up a real name
        with database.transaction():
            database.lock_participants(participants=[row.participant])
            _reviewable(database, post)  # consent may have been withdrawn while the model wrote
            sealed = key.seal("explanation", text.encode())
            database.store_explanation(revision=row.id, written_by=version, sealed=sealed)
        return Explanation(tuple(row.conditions), version, text)


def _reviewable(database: Database, post: UUID) -> Any:
    row = database.flagged_post(post=post)
    if row is None:
        raise FirstlightError(f"analytics.post_scores has no flagged post {post}")
    [verdict] = gate.check(database, [row])
    if reason := verdict.refusal(["review"]):
        raise FirstlightError(
            f"an explanation tells what a post says, so it needs `review`: {reason}"
        )
    return row
