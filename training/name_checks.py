"""Measures the whole anonymizer on marked sentences that it was neither trained nor tuned on."""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path

from faker import Faker

from firstlight.core.posts import PLACEHOLDER, Content
from firstlight.processing.patterns import mask_patterns
from firstlight.processing.pipeline import Pipeline, Preparer
from firstlight.processing.spelling import Speller
from firstlight.training.behaviours import Rate
from firstlight.training.name_data import ORDINARY, Sentence, read_conll, read_synthetic

_WORD = re.compile(r"[^\W_]+")
_CONTACTS = {
    "email_address": "e-mail addresses",
    "phone_number": "phone numbers",
    "domain_name": "links",
}
_SHAPED = "shaped"


def removal_rates(pipeline: Pipeline, data: Path) -> Iterator[Rate]:
    speller = Speller(pipeline.preparer.tagger.ranks)
    for name in ("wnut17.test", "btc.validation"):
        # Handles and links go by their shape, and would flatter the figure for names.
        typed = [_without_shaped(sentence, speller) for sentence in read_conll(data, name)]
        for case, sentences in (("as typed", typed), ("lower case", [s.lower() for s in typed])):
            words = Counter(
                pair for each in _removed(pipeline.preparer, sentences) for pair in each
            )
            for kind, counted, gone in (
                ("person", "person words removed", True),
                ("place", "place words removed", True),
                (ORDINARY, "ordinary words kept", False),
            ):
                total = words[kind, True] + words[kind, False]
                yield f"names: {name}, {case}", counted, words[kind, gone], total

    synthetic = _removed(pipeline.preparer, read_synthetic(data, held_out=True))
    words = Counter(pair for each in synthetic for pair in each)
    total = words["address", True] + words["address", False]
    yield (
        "names: Presidio's held-out templates",
        "address words removed",
        words["address", True],
        total,
    )
    made = _removed(pipeline.preparer, _made_up_contacts())
    for kind, plural in _CONTACTS.items():
        whole = [all(gone for k, gone in each if k == kind) for each in made if kind in dict(each)]
        yield "names: made-up contact details", f"{plural} wholly removed", sum(whole), len(whole)


def _without_shaped(sentence: Sentence, speller: Speller) -> Sentence:
    """Spelled out beforehand too, or a word that was only respelled would count as removed."""
    return Sentence(
        tuple(
            (speller.spell_out(piece), kind) if mask_patterns(piece) == piece else (piece, _SHAPED)
            for piece, kind in sentence.pieces
        )
    )


def _made_up_contacts() -> list[Sentence]:
    faker = Faker(["en_US", "en_GB", "en_AU", "en_IN", "en_CA", "de_DE", "fr_FR", "es_MX", "pt_BR"])
    faker.seed_instance(1)
    makers = {"email_address": "email", "phone_number": "phone_number", "domain_name": "uri"}
    return [
        Sentence(
            (("you can reach me: ", ORDINARY), (getattr(faker, maker)(), kind), (", ok?", ORDINARY))
        )
        for kind, maker in makers.items()
        for _ in range(300)
    ]


def _removed(preparer: Preparer, sentences: list[Sentence]) -> list[list[tuple[str, bool]]]:
    """For each word of each sentence, its kind, and whether it is gone from the output."""
    found = []
    posts = preparer.prepare([Content(sentence.text) for sentence in sentences])
    for sentence, post in zip(sentences, posts, strict=True):
        words, kinds = list(_WORD.finditer(sentence.text)), sentence.kinds
        left = _WORD.findall(PLACEHOLDER.sub(" ", post.text))
        blocks = SequenceMatcher(None, [w[0] for w in words], left, False).get_matching_blocks()
        kept = {index for block in blocks for index in range(block.a, block.a + block.size)}
        found.append([(kinds[word.start()], i not in kept) for i, word in enumerate(words)])
    return found
