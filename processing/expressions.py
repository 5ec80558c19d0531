"""Keeps facial expressions out of captions. A captioner mentions them even when it is not asked."""

import re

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


def without_expressions(caption: str) -> str:
    """Drop every sentence that may tell an expression or a mood. In doubt, the sentence goes."""
    sentences = re.split(r"(?<=[.!?])\s+", caption)
    return " ".join(sentence for sentence in sentences if not _EXPRESSION.search(sentence))
