"""Writes the demo's cohort as the files that a study would bring, dated from today."""

import csv
import io
import json
import tomllib
from datetime import UTC, datetime, timedelta
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont
from pydantic import BaseModel

_CONSENTED_DAYS_AGO = 60


class CohortPost(BaseModel):
    days_ago: int
    text: str = ""
    image: str | None = None


class Member(BaseModel):
    id: str
    story: str
    age: int
    gender: str = ""
    scopes: str = "text images"
    guardian: bool = True
    enrolled: bool = True
    withdraws: bool = False
    posts: list[CohortPost]


def read_cohort() -> list[Member]:
    bundled = (Path(__file__).parent / "cohort" / "cohort.toml").read_text(encoding="utf-8")
    return [Member(**member) for member in tomllib.loads(bundled)["members"]]


def write_cohort(cohort: list[Member], folder: Path) -> tuple[Path, Path]:
    """Write a roster, a posts file and its images. Ages and dates are relative, so nobody ages."""
    folder.mkdir()
    now = datetime.now(UTC).replace(microsecond=0)
    consented = (now - timedelta(days=_CONSENTED_DAYS_AGO)).date()
    roster, posts = folder / "roster.csv", folder / "posts.jsonl"
    with roster.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(
            [
                "participant_id",
                "birth_date",
                "consented_at",
                "guardian_consented_at",
                "scopes",
                "group_gender",
            ]
        )
        for member in (member for member in cohort if member.enrolled):
            born = (now - timedelta(days=365 * member.age + 120)).date()
            guardian = consented if member.guardian else ""
            writer.writerow([member.id, born, consented, guardian, member.scopes, member.gender])
    rows = (
        {
            "participant_id": member.id,
            "post_id": str(number),
            "created_at": (now - timedelta(days=post.days_ago)).isoformat(),
            "text": post.text,
            "media": [post.image] if post.image else [],
        }
        for member in cohort
        for number, post in enumerate(member.posts, start=1)
    )
    posts.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")

    _sunset().save(folder / "sunset.jpg")
    _screenshot().save(folder / "screenshot.png")
    whole = io.BytesIO()
    _sunset().save(whole, "JPEG")
    (folder / "broken.jpg").write_bytes(whole.getvalue()[:2000])
    return roster, posts


def _sunset() -> Image.Image:
    image = Image.new("RGB", (640, 420))
    pen = ImageDraw.Draw(image)
    for y in range(280):
        pen.line([(0, y), (640, y)], fill=(110 + y // 2, 70 + y // 3, 160 - y // 3))
    pen.ellipse([260, 200, 380, 320], fill="gold")
    pen.rectangle([0, 280, 640, 420], fill="midnightblue")
    pen.polygon([(450, 310), (540, 310), (522, 330), (468, 330)], fill="saddlebrown")
    pen.polygon([(495, 225), (495, 305), (540, 305)], fill="white")
    return image


def _screenshot() -> Image.Image:
    image = Image.new("RGB", (600, 420), "white")
    pen = ImageDraw.Draw(image)
    pen.rectangle([0, 0, 600, 64], fill="khaki")
    pen.text((24, 16), "Notes", fill="black", font=ImageFont.load_default(28))
    note = (
        "another panic attack before class.\nmy heart races and I can't breathe.\n"
        "I worry about everything, all day.\nMrs Okafor said to call 555-014-2368\n"
        "but phone calls make me so anxious."
    )
    pen.text((24, 96), note, fill="black", font=ImageFont.load_default(30), spacing=22)
    return image
