"""A mapping file: how someone else's table names its columns and spells its answers."""

import re
import tomllib
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator

from firstlight.core.errors import BadInputError, explain

Cells = dict[str, Any]


def column_name(name: object) -> str:
    return _column_name(str(name))


@lru_cache(maxsize=256)  # JSON Lines repeats every name on every line
def _column_name(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().lower())


class Layout(BaseModel):
    """`columns` goes from Firstlight's name for a column to the file's."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    columns: dict[str, str] = {}
    time_zone: ZoneInfo | None = None
    dates: Literal["day-first", "month-first"] | None = None
    yes: tuple[str, ...] = ()
    no: tuple[str, ...] = ()

    @field_validator("columns")
    @classmethod
    def _as_headers_are_read(cls, columns: dict[str, str]) -> dict[str, str]:
        return {column_name(ours): column_name(theirs) for ours, theirs in columns.items()}

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
        except ValidationError as error:
            raise BadInputError(f"{path.name}: {explain(error)}") from None
        except (OSError, ValueError, RecursionError) as error:
            raise BadInputError(f"{path.name}: is not a TOML file in UTF-8 ({error})") from None

    def needed(self, required: list[str]) -> list[str]:
        """The columns that the file must have."""
        return [name for name in required if name not in self.columns] + [*self.columns.values()]

    def renamed(self, cells: Cells) -> Cells:
        if not self.columns:
            return cells
        rest = {name: cell for name, cell in cells.items() if name not in self.columns.values()}
        found = {ours: cells[theirs] for ours, theirs in self.columns.items() if theirs in cells}
        return {name: cell for name, cell in rest.items() if name not in self.columns} | found


PLAIN = Layout()
