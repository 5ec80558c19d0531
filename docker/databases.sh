#!/usr/bin/env bash
# Run once by the PostgreSQL image. Airflow and Firstlight each get a database that the other cannot open.
set -euo pipefail
psql --set ON_ERROR_STOP=1 --username postgres \
  --set firstlight="$FIRSTLIGHT_DATABASE_PASSWORD" --set airflow="$AIRFLOW_DATABASE_PASSWORD" <<'SQL'
create role firstlight login createrole password :'firstlight';
create database firstlight owner firstlight;
create role airflow login password :'airflow';
create database airflow owner airflow;
revoke connect on database firstlight, airflow from public;
SQL
