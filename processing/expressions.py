"""Keeps facial expressions out of captions, and out of verdicts. Captioners tell them unasked."""

import re

from firstlight.core.posts import PreparedPost
from firstlight.models.scorer import NoResult, Result, Scores

VERSION = 1

_STEMS = """
    smil grinn smirk laugh giggl chuckl beaming frown scowl grimac glaring pout sneer wink yawn
    cries cried crying weep sobb tearf teary scream shout gasp sulk winc staring gaz eyebrow
    express emotion mood feel demeano countenance happ[yi] unhapp joy enjoy cheer delight excit
    amus pleased proud playful sadl sadn sorrow somb gloom melanchol miser depress upset distress
    distraught despair despond deject downcast forlorn sullen morose grie[fv] angr anger anguish
    furious annoy frustrat irritat disgust contempt displeas fear afraid scared fright terrif anxi
    worr nervous stress panic concerned surpris shock astonish amazed confus puzzled bored tired
    exhausted weary lonel disappoint serious solemn relaxed pensive thoughtful contemplat confident
"""
_WORDS = """
    grins? cry sobs? tears yell(?:s|ing)? stares? brows? lips teeth tongue mouth eyes glad glum sad
    mad tense stern calm neutral content(?:ed)? pain(?:ed)? faces? facial
"""
# Whatever word follows these, it is likely to be a mood.
_JUDGING = r"""
    look(?:s|ing)?\b(?!\s(?:at|like|out|up|down)\b) seem
    appears?\b(?!\s(?:in|on|to\sbe\s(?:an?|the))\b)
"""
_STARTS = [*_STEMS.split(), *_JUDGING.split(), *(rf"{word}\b" for word in _WORDS.split())]
_EXPRESSION = re.compile(rf"\b(?:{'|'.join(_STARTS)})", re.IGNORECASE)
_OF_A_FACE = re.compile(r"\b(?:fac[ei]|expression|smil|frown|cry|tears|eyes|looks)", re.IGNORECASE)


def without_expressions(caption: str) -> str:
    """Drop every sentence that may tell an expression or a mood. In doubt, the sentence goes."""
    sentences = re.split(r"(?<=[.!?])\s+", caption)
    return " ".join(sentence for sentence in sentences if not _EXPRESSION.search(sentence))


def plain(post: PreparedPost) -> PreparedPost | None:
    """The post with no expression in its captions, and no reading of one. None if it had none."""
    media = tuple(
        part.model_copy(update={"text": without_expressions(part.text) or "A picture."})
        if part.kind == "caption" and _EXPRESSION.search(part.text)
        else part
        for part in post.media
        if not (part.kind == "reading" and _OF_A_FACE.search(part.text))
    )
    return None if media == post.media else post.model_copy(update={"media": media})


def same_verdicts(told: Scores | NoResult, untold: Scores | NoResult) -> Scores | NoResult:
    """Suicide risk keeps even its probability as it is without the expression."""
    if isinstance(told, NoResult) or isinstance(untold, NoResult):
        return untold

    def verdict(result: Result | NoResult) -> object:
        return (
            result
            if isinstance(result, NoResult)
            else (result.flagged, result.label, result.lane, result.counted)
        )

    return {
        name: told[name]
        if name != "suicide_risk" and verdict(told[name]) == verdict(each)
        else each
        for name, each in untold.items()
    }
