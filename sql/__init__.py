"""All of the product's SQL: numbered migrations, and named queries that aiosql loads."""

from pathlib import Path

MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("*.sql"))
QUERIES = Path(__file__).parent / "queries"
PERSONAL_DATA = Path(__file__).parent / "personal_data.toml"
