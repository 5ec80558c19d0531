#!/usr/bin/env bash
# Airflow on loopback, in the foreground, until Ctrl-C.
#
#   airflow.sh FOLDER PORT
#
# Unlike `airflow standalone` it opens no other port. Any AIRFLOW__ variable that is set stands.
set -euo pipefail
umask 077
mkdir -p "$1"
export AIRFLOW_HOME=$1
export AIRFLOW__API__HOST=127.0.0.1 AIRFLOW__API__PORT=$2 AIRFLOW__API__BASE_URL=http://127.0.0.1:$2
export AIRFLOW__CORE__LOAD_EXAMPLES=false
: "${AIRFLOW__CORE__DAGS_FOLDER:=$(python -P -c 'import firstlight.dags as d; print(d.__path__[0])')}"
: "${AIRFLOW__CORE__PARALLELISM:=4}"
export AIRFLOW__CORE__DAGS_FOLDER AIRFLOW__CORE__PARALLELISM
cd "$1"

airflow db migrate > migrate.log 2>&1 || { cat migrate.log >&2; exit 1; }
# Each part gets a process group, so that it is signalled once, by the trap, and stops its workers.
set -m
exec < /dev/null
trap 'kill $(jobs -p) 2> /dev/null; wait' EXIT
airflow api-server > api-server.log 2>&1 &
airflow dag-processor > dag-processor.log 2>&1 &
airflow scheduler --skip-serve-logs > scheduler.log 2>&1 &
echo "Airflow is starting at $AIRFLOW__API__BASE_URL, with its logs in $1."
echo "Sign in as admin, with the password in $1/simple_auth_manager_passwords.json.generated"
wait -n
echo "One of Airflow's parts has stopped; see its log." >&2
exit 1
