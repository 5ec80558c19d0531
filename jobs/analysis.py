"""Running a query as the analyst role."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import psycopg2
from psycopg2.extensions import cursor as Cursor
from psycopg2.extensions import encrypt_password, make_dsn

from firstlight.consent.keys import Keyring
from firstlight.core.database import Database, connect
from firstlight.core.errors import FirstlightError
from firstlight.core.settings import Settings
from firstlight.jobs.session import session


@contextmanager
def query(settings: Settings, sql: str) -> Iterator[tuple[list[str], Iterator[tuple[Any, ...]]]]:
    """A query's column names and rows. It logs in as the analyst: `SET ROLE` could be undone."""
    with ExitStack() as stack:
        if settings.analyst_database_url:
            dsn = settings.analyst_database_url.get_secret_value()
        else:
            dsn = _analyst_login(*stack.enter_context(session(settings)))
        analyst = stack.enter_context(connect(dsn, schema="analytics"))
        analyst.execute("set default_transaction_read_only = on")
        cursor = stack.enter_context(analyst.connection.cursor(cursor_factory=Cursor))
        try:
            cursor.execute(sql)
        except psycopg2.DatabaseError as error:
            raise FirstlightError(f"the query failed: {str(error).strip()}") from None
        columns = [column.name for column in cursor.description or ()]
        yield columns, iter(cursor if columns else ())


def mixes_meanings(settings: Settings) -> bool:
    """Whether the study has versions from both before and after its conditions changed meaning."""
    with query(settings, "select count(distinct meaning) > 1 from model_versions") as (_, rows):
        return bool(next(rows)[0])


def _analyst_login(database: Database, keys: Keyring) -> str:
    # Roles span a whole server. One for each deployment keeps two studies there apart.
    role = f"firstlight_analyst_{keys.deployment.hex[:8]}"
    password = keys.pseudonym("analyst password").hex
    verifier = encrypt_password(password, role, database.connection, "scram-sha-256")
    try:
        with database.transaction():
            database.lock(name="analyst")
            database.name_analyst(role=role, verifier=verifier)
            database.create_analyst()
    except psycopg2.errors.InsufficientPrivilege:
        raise FirstlightError(
            "the database user may not create the analyst role. Grant it CREATEROLE, or make the "
            "role yourself and set FIRSTLIGHT_ANALYST_DATABASE_URL (docs/sql.md)."
        ) from None
    return make_dsn(
        database.dsn, user=role, password=password, dbname=database.connection.info.dbname
    )
