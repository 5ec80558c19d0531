"""How well words are read from memes and screenshots, and heard in speech."""

import io
import json
import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import ftfy
from PIL import Image, ImageDraw, ImageFont

from firstlight.core import clips, images
from firstlight.core.errors import FirstlightError
from firstlight.core.posts import Content
from firstlight.processing.describing import Pictures, Speech
from firstlight.processing.pipeline import Pipeline

Counted = Iterator[tuple[str, str, int, int]]  # a question, a measure, a count and its total


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub("['\u2019]", "", text.lower()))


def word_errors(truth: list[str], heard: list[str]) -> int:
    """The fewest words to put in, leave out or change."""
    costs = list(range(len(heard) + 1))
    for row, word in enumerate(truth, start=1):
        above, costs = costs, [row]
        for column, other in enumerate(heard):
            costs.append(min(above[column] + (word != other), above[column + 1] + 1, costs[-1] + 1))
    return costs[-1]


def meme_words(pipeline: Pipeline, data: Path, split: str) -> Counted:
    """Before anonymizing, since the true wording has its names."""
    [reader] = (each.reader for each in pipeline.preparer.describers if isinstance(each, Pictures))
    shared = total = 0
    for row in map(json.loads, (data / "memes" / "memes.jsonl").read_bytes().splitlines()):
        if row["split"] == split:
            image = images.decode(images.normalize((data / "memes" / row["image"]).read_bytes()))
            truth, read = Counter(words_of(row["text"])), Counter(words_of(reader.read(image)))
            shared, total = shared + (truth & read).total(), total + truth.total() + read.total()
    yield "memes: OCR", "word F1", 2 * shared, total


def spoken_words(pipeline: Pipeline, data: Path, split: str) -> Counted:
    """The clips have no splits."""
    [listener] = (
        each.listener for each in pipeline.preparer.describers if isinstance(each, Speech)
    )
    if not (files := sorted((data / "speech" / "librivox").glob("*.wav"))):
        raise FirstlightError(f"{data} has no speech/librivox; docs/data.md lists what is needed")
    errors = total = 0
    for file in files:
        truth = words_of(file.with_suffix(".txt").read_text(encoding="utf-8"))
        heard = listener.hear(clips.normalize(file.read_bytes(), with_frames=False).sound)
        errors, total = errors + word_errors(truth, words_of(heard.text)), total + len(truth)
    yield "librivox: speech", "word error", min(errors, total), total


def as_screenshot(text: str, dark: bool) -> Content:
    """As a phone would show it, with no typed text."""
    paper, ink = ("#15181c", "#e7e9ea") if dark else ("white", "#1c1c1e")
    plain = ftfy.fix_text(text)  # the font has no curly quotation marks
    lines = [line for paragraph in plain.splitlines() for line in textwrap.wrap(paragraph, 44)]
    image, font = (
        Image.new("RGB", (750, max(1334, 220 + 44 * len(lines))), paper),
        ImageFont.load_default(32),
    )
    pen, saved = ImageDraw.Draw(image), io.BytesIO()
    pen.text((24, 12), "9:41", ink, font)
    pen.ellipse((24, 80, 84, 140), "steelblue")
    for number, line in enumerate(lines):
        pen.text((24, 170 + 44 * number), line, ink, font)
    image.save(saved, "PNG", compress_level=1)
    return Content("", (images.normalize(saved.getvalue()),))
