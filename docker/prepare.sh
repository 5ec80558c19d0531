#!/usr/bin/env bash
# Writes docker/.env with new random secrets, and makes the drop folder. It never replaces a secret.
set -euo pipefail
cd "$(dirname "$0")"
umask 077
[ ! -e .env ] || { echo "$PWD/.env is there already." >&2; exit 1; }

secret() { od -An -N24 -tx1 /dev/urandom | tr -d ' \n'; }
for name in POSTGRES_PASSWORD FIRSTLIGHT_DATABASE_PASSWORD AIRFLOW_DATABASE_PASSWORD REDIS_PASSWORD \
  AIRFLOW_ADMIN_PASSWORD AIRFLOW_JWT_SECRET AIRFLOW_SECRET_KEY; do
  echo "$name=$(secret)"
done > .env
echo "AIRFLOW_FERNET_KEY=$(head -c 32 /dev/urandom | base64 | tr '+/' '-_')" >> .env
printf 'TIME_ZONE=UTC\nCOMPOSE_PROFILES=cpu\nFIRSTLIGHT_PROFILE=cpu\n' >> .env
mkdir -p drop
echo "Wrote $PWD/.env. Now let the containers' user own the drop folder:"
echo "  sudo chown 50000 $PWD/drop"
