"""Keeps facial expressions out of captions. A captioner mentions them even when it is not asked."""

import re

VERSION = 1

_EXPRESSION = re.compile(
    r"""\b(?: smil|grin|smirk|laugh|giggl|chuckl|beam|frown|scowl|grimac|glar|pout|sneer|wink|yawn
             |cry|cries|cried|weep|sob|tear|scream|shout|yell|gasp|sulk|winc|star(?:e|ing)
             |express|emotion|mood|feel|demeanou?r|countenance|gaz(?:e|ing)|brow(?!n|s[ei])|eyebrow
             |mouth|lips|teeth|tongue|eyes|looks|looking(?![ ]at)|seem|appears?[ ](?!to|in|on)
             |happ(?:y|i)|unhapp|joy|enjoy|cheer|glad|delight|excit|amus|pleas|content|proud|playful
             |sad|sorrow|somb|gloom|melanchol|miser|depress|upset|distress|despair|grie(?:f|v)
             |ang(?:ry|er|ri|uish)|mad\b|furious|annoy|frustrat|irritat|disgust|contempt|displeas
             |fear|afraid|scared|fright|terrif|anxi|worr|nervous|tense|stress|panic|concern
             |surpris|shock|astonish|amaz|confus|puzzl|bored|tired|exhaust|weary|lonel|disappoint
             |serious|stern|solemn|neutral|calm|relax|pensive|thoughtful|contemplat|confident|pain\b
             |(?:funny|straight|blank|long|silly|sour|(?:makes|making)[ ]a)[ ]face
          )""",
    re.IGNORECASE | re.VERBOSE,
)


def without_expressions(caption: str) -> str:
    """Drop every sentence that may tell an expression or a mood. In doubt, the sentence goes."""
    sentences = re.split(r"(?<=[.!?])\s+", caption)
    return " ".join(sentence for sentence in sentences if not _EXPRESSION.search(sentence))
