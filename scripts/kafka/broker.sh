#!/usr/bin/env bash
# A single Apache Kafka broker on loopback, for development and tests.
#
#   broker.sh fetch                                  get the jars with Maven
#   broker.sh run FOLDER PORT CONTROLLER_PORT        in the foreground
#   broker.sh start FOLDER PORT CONTROLLER_PORT      in the background, once it is ready
#   broker.sh stop FOLDER
#   broker.sh with FOLDER PORT CONTROLLER_PORT COMMAND...    for that command, and then deleted
#
# FOLDER/extra.properties, if there is one, overrides the broker's settings.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
jars=$here/../../build/kafka/jars-$(cksum < "$here/pom.xml" | cut -d' ' -f1)
folder=${2:-}

fail() { echo "$1" >&2; exit 1; }

fetch() {
  command -v java > /dev/null || fail "The Kafka broker needs Java 17 or later."
  [ ! -d "$jars" ] || return 0
  command -v mvn > /dev/null || fail "Fetching the Kafka broker needs Maven (mvn)."
  # Of two that start together, the second waits, and then finds the jars there.
  mkdir -p "$(dirname "$jars")"
  exec 9> "$jars.lock"
  python3 -c 'import fcntl; fcntl.flock(9, fcntl.LOCK_EX)'
  [ ! -d "$jars" ] || { exec 9>&-; return 0; }
  mvn -q -B -f "$here/pom.xml" dependency:copy-dependencies -DoutputDirectory="$jars.new" >&2 ||
    fail "Maven could not fetch the Kafka broker."
  mv "$jars.new" "$jars"
  exec 9>&-
}

run() {
  cat > "$folder/server.properties" <<PROPERTIES
process.roles=broker,controller
node.id=1
listeners=PLAINTEXT://127.0.0.1:$1,CONTROLLER://127.0.0.1:$2
controller.listener.names=CONTROLLER
listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL
controller.quorum.voters=1@127.0.0.1:$2
log.dirs=$folder/data
auto.create.topics.enable=false
offsets.topic.replication.factor=1
PROPERTIES
  [ ! -f "$folder/extra.properties" ] || cat "$folder/extra.properties" >> "$folder/server.properties"
  java=(java -Xmx512m -XX:+UseSerialGC -cp "$jars/*")
  [ -d "$folder/data" ] || "${java[@]}" kafka.tools.StorageTool format \
    --cluster-id Zmlyc3RsaWdodC1sb2NhbA --config "$folder/server.properties"
  exec "${java[@]}" kafka.Kafka "$folder/server.properties"
}

running() { [ -f "$folder/pid" ] && ps -ww -o args= -p "$(cat "$folder/pid")" | grep -qF "$folder"; }

case ${1:-} in
  fetch) fetch ;;
  run) fetch; mkdir -p "$folder"; run "$3" "$4" ;;
  start)
    fetch
    mkdir -p "$folder"
    running && exit 0
    : > "$folder/broker.log"
    nohup "$0" run "$folder" "$3" "$4" > "$folder/broker.log" 2>&1 < /dev/null &
    echo $! > "$folder/pid"
    until grep -q "Kafka Server started" "$folder/broker.log"; do
      kill -0 $! 2> /dev/null || fail "The broker did not start; see $folder/broker.log."
      sleep 0.2
    done ;;
  stop)
    if running; then kill "$(cat "$folder/pid")"; fi
    while running; do sleep 0.2; done ;;
  with)
    trap '"$0" stop "$folder"; rm -rf "$folder"' EXIT
    "$0" start "$folder" "$3" "$4"
    FIRSTLIGHT_KAFKA_SERVERS=127.0.0.1:$3 "${@:5}" ;;
  *) fail "usage: broker.sh fetch | run | start | stop | with" ;;
esac
