"""What a language model is asked. Raise `VERSION` with any change: it is part of a model version.

A prompt has four parts: the post with its images' descriptions, the question, the target, and the
form of the answer. The target comes late, so that all conditions share nearly all of the prompt.
"""

import re
from collections.abc import Sequence

from firstlight.core.posts import PreparedPost
from firstlight.models.windows import spans

VERSION = 2
YES, NO = "Yes", "No"

_WINDOW = 512  # pieces, each about a token
_PIECE = re.compile(r"\s*\S{1,8}")
# Chat templates mark turns with <|im_end|>, </s>, [/INST] and the like. Some of these are no
# special tokens to a tokenizer, and a server's tokenizer is out of reach, so the text is changed.
_MARKER = re.compile(r"[<\[]([^\s<>\[\]]{1,60})[>\]]")
_FENCE = '"""'
# The rubric's questions. An adapter that was trained on version 1 is still asked only for "signs".
_ASKED = {
    "depression": "now have lasting low mood, emptiness, hopelessness or worthlessness",
    "stress": "now feel overwhelmed or in distress",
    "anxiety": "now have panic, dread or uncontrollable worry",
    "suicide_risk": "now, and not as a joke, wish to be dead or think of killing themselves",
    "self_harm": "now or lately hurt themselves on purpose, or have urges to",
}
_MEDIA = {
    "caption": "Image {} shows: ",
    "ocr": "Words in image {}: ",
    "transcript": "Said in clip {}: ",
}


def windows(post: PreparedPost) -> list[str]:
    """The post and its images' descriptions as inert text, in overlapping windows if it is long."""
    media = [_MEDIA[part.kind].format(part.index + 1) + part.text for part in post.observed]
    text = _MARKER.sub(r"(\1)", "\n".join([post.text, *media]))
    pieces = _PIECE.findall(re.sub('"{3,}', '"', text))
    return ["".join(pieces[span]).strip() for span in spans(len(pieces), _WINDOW)]


def question(window: str, condition: str, version: int = VERSION) -> str:
    asked = (version > 1 and _ASKED.get(condition)) or f"show signs of {_words(condition)}"
    return f"{_quoted(window)}Does the writer of this post {asked}? Answer {YES} or {NO}."


def request_explanation(window: str, conditions: Sequence[str]) -> str:
    signs = " or ".join(map(_words, conditions))
    return (
        f"{_quoted(window)}What in this post suggests that its writer may show signs of {signs}? "
        "Explain briefly, and make no diagnosis."
    )


def _quoted(window: str) -> str:
    return f"Post:\n{_FENCE}\n{window}\n{_FENCE}\n"


def _words(condition: str) -> str:
    return condition.replace("_", " ")
