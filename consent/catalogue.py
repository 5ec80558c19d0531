"""Reads one person's rows from every table that `sql/personal_data.toml` lists."""

import base64
import json
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from psycopg2.sql import SQL, Identifier

from firstlight import sql
from firstlight.core.database import Database
from firstlight.core.messages import Message
from firstlight.core.posts import Content
from firstlight.core.sealing import DataKey, Purpose


@dataclass(frozen=True)
class Table:
    about: str
    rows: str
    sealed: dict[str, Purpose] = field(default_factory=dict)
    withheld: tuple[str, ...] = ()
    survives: bool = False


@dataclass(frozen=True)
class Person:
    """The revisions are named outright, so that rows can be looked for after theirs are gone."""

    participant: UUID
    revisions: list[int]


_CATALOGUE = tomllib.loads(sql.PERSONAL_DATA.read_text(encoding="utf-8"))
IMPERSONAL = frozenset(_CATALOGUE["impersonal"])
TABLES = {name: Table(**fields) for name, fields in _CATALOGUE["tables"].items()}


def _select(database: Database, what: str, name: str, person: Person) -> list[Any]:
    query = SQL("select {} from {} as found where {}")
    with database.connection.cursor() as cursor:
        cursor.execute(
            query.format(SQL(what), Identifier(name), SQL(TABLES[name].rows)), vars(person)
        )
        return [row[0] for row in cursor]


def count_rows(database: Database, person: Person) -> dict[str, int]:
    counts = {name: _select(database, "count(*)", name, person)[0] for name in TABLES}
    return {name: count for name, count in counts.items() if count}


def opened_rows(
    database: Database, name: str, person: Person, key: DataKey
) -> Iterator[dict[str, Any]]:
    table = TABLES[name]
    for row in _select(database, "to_jsonb(found)", name, person):
        for column, purpose in table.sealed.items():
            cell = row.pop(column)
            plain = cell and _opened(key, purpose, bytes.fromhex(cell.removeprefix("\\x")))
            row["content" if column == "sealed" else column] = plain
        yield {column: cell for column, cell in row.items() if column not in table.withheld}


def data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _opened(key: DataKey, purpose: Purpose, sealed: bytes) -> object:
    if purpose == "post":
        message = Message.open(key, sealed)
        content = Content.of(message.text, message.images, message.clips)
        return {
            "text": content.text,
            "images": [data_url("image/jpeg", each) for each in content.images],
            "sounds": [data_url("audio/ogg", each) for each in content.sounds],
        }
    plain = key.open(purpose, sealed).decode()
    return json.loads(plain) if purpose in ("identity", "prepared", "evidence") else plain
