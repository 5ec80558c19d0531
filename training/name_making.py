"""Made-up names, places, schools and addresses, so that the tagger cannot learn a short list."""

import importlib
import random
import re
import tomllib
from collections.abc import Iterable
from importlib.resources import files

from faker import Faker
from faker.providers.geo import Provider as Geography

from firstlight.training.name_data import ORDINARY, UNKNOWN, Piece, Sentence, runs

_WRITTEN = tomllib.loads((files("firstlight.training") / "written/places.toml").read_text("utf-8"))
_LISTS = {"school": "schools", "street": "streets", "address": "addresses"}
_KINDS = {"surname": "person", "street": "address"}
_SLOT = re.compile(r"\{(\w+)\}")
# English-speaking places first, and more than once: they are drawn more often.
_LOCALES = (
    "en_US en_US en_US en_US en_GB en_GB en_IE en_NZ en_IN en_IN en_PK en_NG en_KE en es_MX es_ES "
    "pt_BR fr_FR de_DE it_IT nl_NL pl_PL sv_SE tr_TR id_ID"
)


class NameMaker:
    def __init__(self, tagged: Iterable[Sentence], rng: random.Random) -> None:
        self._rng = rng
        self._faker = Faker(["en_US", "en_GB", "en_CA"])
        self._faker.seed_instance(0)
        people = [
            importlib.import_module(f"faker.providers.person.{locale}").Provider
            for locale in _LOCALES.split()
        ]
        self._first = [sorted(set(each.first_names)) for each in people]
        self._last = [sorted(set(each.last_names)) for each in people]
        self._given = {name.lower() for names in self._first for name in names}
        seen = {text for s in tagged for text, kind in runs(s) if kind == "place"}
        self._places = sorted(
            {text for text in seen if re.fullmatch(r"([A-Z][a-z]+ ?){1,2}", text)}
            | {place[2] for place in Geography.land_coords}
        )

    def value(self, slot: str) -> str:
        choose = self._rng.choice
        match slot:
            case "first" | "surname":
                return str(choose(choose(self._first if slot == "first" else self._last)))
            case "person":
                form = self._rng.choices(["{first}", "{surname}", "{first} {surname}"], [7, 1, 2])
                return self._filled(form[0])
            case "place":
                return choose(self._places) if self._rng.random() < 0.85 else self.value("compound")
            case "compound":
                return self._filled("{tree}{ending}")
            case "number":
                return str(int(10 ** self._rng.uniform(0, 4)))
            case "postcode":
                return str(self._faker.postcode())
            case "state":
                return str(self._faker["en_US"].state_abbr())
        return self._filled(choose(_WRITTEN[_LISTS.get(slot, slot)]))

    def _filled(self, form: str) -> str:
        return _SLOT.sub(lambda slot: self.value(slot[1]), form)

    def fill(self, frame: str) -> Sentence:
        return Sentence(
            tuple(
                (self.value(part), _KINDS.get(part, part)) if index % 2 else (part, ORDINARY)
                for index, part in enumerate(_SLOT.split(frame))
            )
        )

    def written(self, count: int) -> list[Sentence]:
        return [self.fill(frame) for frame in self._rng.choices(_WRITTEN["frames"], k=count)]

    def renamed(self, sentence: Sentence) -> Sentence:
        """The same sentence about other people and places."""
        pieces = []
        for text, kind in runs(sentence):
            if kind == "person":
                text = self._filled("{first} {surname}" if " " in text else "{person}")
            pieces.append((self.value(kind) if kind == "place" else text, kind))
        return Sentence(tuple(pieces))

    def untagged(self, text: str) -> Sentence:
        """Text that nobody has marked: its words are ordinary, unless they look like a name."""
        pieces: list[Piece] = []
        for index, part in enumerate(re.split(r"([^\W\d_]{2,})", text)):
            inside = index > 1 and part[:1].isupper() and pieces[-1][0] == " "
            pieces.append((part, UNKNOWN if inside or part.lower() in self._given else ORDINARY))
        return Sentence(tuple(pieces))
