"""The API, for programs that hold a token."""

from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Body, Request, Response
from pydantic import Base64Bytes, BaseModel, ConfigDict, Field

from firstlight.app.access import Program
from firstlight.core import media
from firstlight.core.errors import FirstlightError
from firstlight.core.fields import MAX_MEDIA, Text
from firstlight.core.tables import validated
from firstlight.ingest.posts_file import Post
from firstlight.jobs import answering
from firstlight.jobs.ingest import ingest_posts
from firstlight.models.scorer import Lane

router = APIRouter()
MAX_POSTS = 1000


class Sample(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: Text = ""
    media: list[Base64Bytes] = Field([], max_length=MAX_MEDIA, description="Files, in base64.")


class NewPost(Sample):
    """The fields of a posts file. A value that is unfit sets aside its post, and no other."""

    participant_id: str | int
    post_id: str | int
    created_at: str | int
    edited_at: str | int | None = None
    platform: str | None = None


class Prediction(BaseModel):
    """As a line from `firstlight score`. `families` is there when several models vote."""

    model: str
    lane: Lane | None
    scores: dict[str, dict[str, Any]] | None
    reason: str | None = None
    calibrated: bool = True
    experimental: dict[str, dict[str, Any]] = {}
    families: dict[str, dict[str, dict[str, Any]] | None] = {}


class Receipt(BaseModel):
    """What became of each post. Those that are `waiting` are stored, and scored by the night."""

    run: int
    counts: list[dict[str, str | int]]
    left_out: list[dict[str, str | int]]
    problems: list[dict[str, str]]


@router.post("/predict", response_model_exclude_unset=True)
def predict(visitor: Program, request: Request, sample: Sample) -> Prediction:
    """Score a text that you may use. Nothing is stored, and no case is opened."""
    return Prediction(**answering.predict(request.app.state.models, sample.text, sample.media))


@router.post("/posts")
def posts(
    visitor: Program,
    given: Annotated[Annotated[list[NewPost], Field(max_length=MAX_POSTS)] | NewPost, Body()],
) -> Receipt:
    """Offer one post or a list, through the consent gate. Sending one again changes nothing."""
    listed = given if isinstance(given, list) else [given]
    names, load = media.in_memory([file for post in listed for file in post.media])
    unused = iter(names)
    rows = [
        validated(Post, f"post {n}", dict(post) | {"media": [next(unused) for _ in post.media]})
        for n, post in enumerate(listed, start=1)
    ]
    return Receipt(**asdict(ingest_posts(visitor.settings, rows, load)))


@router.get("/health", responses={503: {"description": "The database or the models fail."}})
def health(request: Request, response: Response) -> dict[str, str]:
    """Whether the database answers and the models are loaded. It needs no token."""
    try:
        request.app.state.models.ready()
    except FirstlightError:
        response.status_code = 503
        return {"status": "unavailable"}
    return {"status": "ok"}
