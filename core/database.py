"""The connection to PostgreSQL, its named queries, and the migrations."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from functools import cache
from types import GeneratorType
from typing import Any

import aiosql
import psycopg2
import psycopg2.extras
from psycopg2.extensions import connection as Connection
from psycopg2.extensions import make_dsn, parse_dsn

from firstlight import sql
from firstlight.core.embedded import embedded_postgres
from firstlight.core.errors import FirstlightError, OutageError
from firstlight.core.home import ensure_home
from firstlight.core.settings import Settings

psycopg2.extras.register_uuid()

_OUTAGES = (psycopg2.OperationalError, psycopg2.InterfaceError)
_OLDEST_SERVER = 14  # for multiranges
_DEFAULTS: dict[str, Any] = {
    "connect_timeout": 10,
    "keepalives_idle": 60,
    "application_name": "firstlight",
}


@cache
def _queries() -> Any:
    return aiosql.from_path(sql.QUERIES, "psycopg2")


class Database:
    """One connection. Each named query in `sql/queries` is a method; rows are named tuples."""

    def __init__(self, connection: Connection, dsn: str) -> None:
        self.connection = connection
        self.dsn = dsn
        self._rehearsing = False

    def __getattr__(self, name: str) -> Callable[..., Any]:
        query = getattr(_queries(), name)

        def call(*rows: Any, **parameters: Any) -> Any:
            result = query(self.connection, *rows, **parameters)
            return list(result) if isinstance(result, GeneratorType) else result

        return call

    def text_of(self, name: str, **parameters: Any) -> str:
        """A named query with its values filled in, for a library that runs SQL itself."""
        with self.connection.cursor() as cursor:
            return cursor.mogrify(getattr(_queries(), name).sql, parameters).decode().rstrip("; \n")

    def execute(self, script: str) -> None:
        with self.connection.cursor() as cursor:
            cursor.execute(script)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Outside of one, each query commits by itself."""
        with nullcontext() if self._rehearsing else self.connection:
            yield

    @contextmanager
    def rehearsal(self, wanted: bool = True) -> Iterator[None]:
        """All that happens inside, transactions included, is rolled back."""
        if not wanted:
            yield
            return
        with self.connection:
            self._rehearsing = True
            try:
                yield
            finally:
                self._rehearsing = False
            self.connection.rollback()


@contextmanager
def connect(dsn: str, schema: str = "firstlight") -> Iterator[Database]:
    """Connect. Whenever the server is lost, the error names it, and never its password."""
    try:
        parts = _DEFAULTS | parse_dsn(dsn)
    except psycopg2.ProgrammingError:
        raise FirstlightError(
            "the database URL must look like postgresql://user:password@host:5432/name"
        ) from None
    try:
        with closing(psycopg2.connect(make_dsn(**parts))) as connection:
            connection.autocommit = True
            connection.cursor_factory = psycopg2.extras.NamedTupleCursor
            connection.set_client_encoding("UTF8")
            database = Database(connection, dsn)
            # Compiling a plan costs far more than any of these queries takes to run.
            database.execute(f"set search_path = {schema}; set timezone = 'UTC'; set jit = off")
            yield database
    except psycopg2.Error as error:
        # A connection that is cut in the middle of a query can raise the bare DatabaseError.
        if type(error) is not psycopg2.DatabaseError and not isinstance(error, _OUTAGES):
            raise
        place = f"{parts.get('host', 'the local socket')}:{parts.get('port', 5432)}"
        cause = " ".join(str(error).split())
        raise OutageError(f"the PostgreSQL database at {place} failed: {cause}") from None


@contextmanager
def open_database(settings: Settings) -> Iterator[Database]:
    """The configured database, or the home's embedded one, migrated to this release."""
    with ExitStack() as stack:
        if settings.database_url:
            dsn = settings.database_url.get_secret_value()
        else:
            dsn = stack.enter_context(embedded_postgres(ensure_home(settings)))
        database = stack.enter_context(connect(dsn))
        migrate(database)
        yield database


def migrate(database: Database) -> None:
    """Apply what is missing, all or nothing. Processes that start together take turns."""
    if database.connection.server_version < _OLDEST_SERVER * 10_000:
        raise FirstlightError(f"Firstlight needs PostgreSQL {_OLDEST_SERVER} or later")
    try:
        with database.transaction():
            database.lock(name="migrations")
            if not database.schema_exists():
                database.create_schema()
            applied = {row.name for row in database.applied_migrations()}
            if unknown := applied - {path.stem for path in sql.MIGRATIONS}:
                raise FirstlightError(
                    f"the database has migration {max(unknown)}, from a later release. "
                    "Upgrade Firstlight."
                )
            for path in sql.MIGRATIONS:
                if path.stem not in applied:
                    database.execute(path.read_text(encoding="utf-8"))
                    database.record_migration(name=path.stem)
    except psycopg2.ProgrammingError as error:
        cause = error.diag.message_primary
        raise FirstlightError(f"cannot migrate the database, so it is unchanged: {cause}") from None
