"""Labelled memes and recordings: a table, or the layout of RESTORE, AxiOM, E-DAIC or EmoDB."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import model_validator

from firstlight.core import clips, media
from firstlight.core.errors import BadInputError, Problem
from firstlight.core.fields import Text
from firstlight.core.layout import Cells, Layout
from firstlight.core.posts import Content
from firstlight.core.tables import Row, read_cells, read_table, validated
from firstlight.ingest.exports.archive import files_under
from firstlight.models.scorer import Target
from firstlight.training.labelled import Columns, LabelledFile, LabelledRow, labelled

_SPLIT = re.compile(r"(?<![a-z])(train|val(?:id(?:ation)?)?|dev|test)(?![a-z])")
_MEME_LABELS = {
    "meme_depressive_categories": "depression_symptoms",
    "meme_anxiety_category": "anxiety_symptom",
    "meme_anxiety_categories": "anxiety_symptom",
}
_CO_OCCURRING = ("neither", "depression", "ptsd", "both")
_EMODB = dict(
    zip("WLEAFTN", ["angry", "bored", "disgust", "fear", "happy", "sad", "neutral"], strict=True)
)
_SOUNDS = (".wav", ".flac", ".mp3", ".m4a", ".ogg", ".opus", ".mp4", ".webm")
_LONGEST_INTERVIEW = 120  # minutes


class MediaRow(LabelledRow):
    text: Text = ""

    @model_validator(mode="before")
    @classmethod
    def _other_names(cls, cells: dict[str, Any]) -> dict[str, Any]:
        return {"media": cells.get("image") or cells.get("audio") or [], **cells}


@dataclass(frozen=True)
class MediaSet:
    """`content` reads a row's files. One that is unfit joins the file's problems."""

    file: LabelledFile
    content: Callable[[Row[LabelledRow]], Content]


def read_set(path: Path, columns: Columns, expected: Sequence[Target] = ()) -> MediaSet:
    files = files_under(path) if path.is_dir() else []
    root, interviews = path if path.is_dir() else path.parent, False
    read: Sequence[Row[Any] | Problem]
    if not path.is_dir():
        named = {"text": columns.text} if columns.text != "text" else {}
        layout = Layout(columns=named | ({"author": columns.author} if columns.author else {}))
        read = list(read_table(path, MediaRow, layout))
    else:
        if splits := [file for file in files if file.name.lower().endswith("_split.csv")]:
            found, interviews = list(_interviews(root, splits, files)), True
            usual = Columns(
                labels=("phq8_positive", "pcl_positive", "co_occurring"), values=("phq8", "pcl_c")
            )
        elif lists := [f for f in files if f.suffix == ".json" and _SPLIT.search(f.stem.lower())]:
            found = list(_memes(root, lists, files))
            usual = Columns(
                labels=sorted({n for _, c in found for n in _MEME_LABELS.values() if n in c})
            )
        else:
            found, usual = list(_class_folders(root, files)), Columns(labels=("emotion",))
        if not found:
            raise BadInputError(f"{path.name} is in none of the layouts that docs/media.md lists")
        read = [validated(MediaRow, place, cells) for place, cells in found]
        if not (columns.labels or columns.values):
            columns = replace(columns, labels=usual.labels, values=usual.values)
    file = labelled(path, read, columns, expected)

    def content(row: Row[LabelledRow]) -> Content:
        if interviews:
            try:
                return _participants_turns(*(root / each for each in row.record.media))
            except BadInputError as error:
                file.problems.append(Problem(row.place, str(error)))
                return Content("")
        found = media.attach(media.under(root), row.record.media, row.place)
        file.problems.extend(found.problems)
        return found.beside(row.record.text, faces=True)

    return MediaSet(file, content)


def _split_of(file: Path) -> str | None:
    found = _SPLIT.search(file.stem.lower())
    return found and found[1]


def _memes(root: Path, lists: list[Path], files: list[Path]) -> Iterator[tuple[str, Cells | str]]:
    """A JSON list for each split. An image is named by its `sample_id`, anywhere below."""
    images = {file.stem: str(file.relative_to(root)) for file in files if file.suffix != ".json"}
    for file in lists:
        try:
            entries = [dict(each) for each in json.loads(file.read_bytes())]
        except (ValueError, TypeError, RecursionError):
            raise BadInputError(f"{file.name} is not a JSON list of objects") from None
        for number, entry in enumerate(entries, start=1):
            place, image = f"{file.name}, entry {number}", images.get(str(entry.get("sample_id")))
            labels = {name: entry[key] for key, name in _MEME_LABELS.items() if key in entry}
            cells = {"media": [image], "split": _split_of(file), **labels}
            yield place, cells if image else "no image is named by its sample_id"


def _interviews(
    root: Path, splits: list[Path], files: list[Path]
) -> Iterator[tuple[str, Cells | str]]:
    by_name = {file.name.lower(): str(file.relative_to(root)) for file in files}
    for file in splits:
        for place, cells in read_cells(file, ["participant_id", "phq_score"]):
            if isinstance(cells, str):
                yield place, cells
                continue
            who = str(cells["participant_id"]).strip()
            own = [by_name.get(f"{who}_{end}") for end in ("audio.wav", "transcript.csv")]
            if not all(own):
                yield place, "its _AUDIO.wav or _Transcript.csv is missing"
                continue
            # Some copies have a PHQ_Binary of 0 beside a score of 10 or more, so the score decides.
            score = str(cells["phq_score"]).strip()
            depressed = int(float(score) >= 10) if re.fullmatch(r"\d+(\.0)?", score) else None
            ptsd = next((str(c).strip() for name, c in cells.items() if name.startswith("pcl")), "")
            known = depressed is not None and ptsd in ("0", "1")
            labels = {"phq8": score, "phq8_positive": depressed, "pcl_positive": ptsd}
            labels["pcl_c"] = cells.get("ptsd_severity")
            labels["co_occurring"] = (
                _CO_OCCURRING[(depressed or 0) + 2 * int(ptsd)] if known else None
            )
            yield place, {"media": own, "author": who, "split": _split_of(file), **labels}


def _participants_turns(audio: Path, transcript: Path) -> Content:
    """The transcript's times cut out the interviewer. Its words are not used: Whisper's are."""
    sound, turns = clips.samples(audio.read_bytes(), _LONGEST_INTERVIEW), []
    for place, cells in read_cells(transcript, ["start_time", "end_time"]):
        try:
            start, end = (int(float(cells[n]) * clips.RATE) for n in ("start_time", "end_time"))  # type: ignore[index]
        except (ValueError, TypeError, OverflowError):
            raise BadInputError(f"{place} has no start and end in seconds") from None
        turns += [sound[max(start, 0) : end], np.zeros(clips.RATE // 2, np.float32)]
    joined, most = np.concatenate([sound[:0], *turns]), clips.MAX_MINUTES * 60 * clips.RATE
    parts = (joined[start : start + most] for start in range(0, len(joined), most))
    return Content("", sounds=tuple(map(clips.encode, parts)))


def _class_folders(root: Path, files: list[Path]) -> Iterator[tuple[str, Cells | str]]:
    """A folder for each class. A file's name starts with its speaker: `03a02Wb`, or `kim_7`."""
    for file in (f for f in files if f.suffix.lower() in _SOUNDS and f.parent.parent == root):
        speaker = re.match(r"\d\d(?=[a-z]\d\d)|[^_-]*", file.stem)
        coded = re.fullmatch(r"\d\d[ab]\d\d([WLEAFTN])\w", file.stem)  # as EmoDB is published
        emotion = _EMODB[coded[1]] if coded else file.parent.name
        place = str(file.relative_to(root))
        yield (
            place,
            {"media": [place], "author": speaker and speaker[0], "emotion": emotion},
        )
