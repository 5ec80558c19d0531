# One server: Kafka, PostgreSQL, Airflow with Celery workers, and the web app behind TLS.
# docs/deployment.md has the steps.
name: firstlight

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  cap_drop: [ALL]
  logging: { driver: local }

x-check: &check
  interval: 30s
  timeout: 25s
  retries: 5
  start_period: 120s

x-environment: &environment
  AIRFLOW__API__BASE_URL: http://127.0.0.1:8080
  AIRFLOW__API__SECRET_KEY: ${AIRFLOW_SECRET_KEY:?run prepare.sh}
  AIRFLOW__API_AUTH__JWT_SECRET: ${AIRFLOW_JWT_SECRET:?run prepare.sh}
  AIRFLOW__CELERY__BROKER_URL: redis://:${REDIS_PASSWORD:?run prepare.sh}@redis:6379/0
  AIRFLOW__CELERY__RESULT_BACKEND: redis://:${REDIS_PASSWORD}@redis:6379/1
  AIRFLOW__CORE__DEFAULT_TIMEZONE: ${TIME_ZONE:-UTC}
  AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://api-server:8080/execution/
  AIRFLOW__CORE__EXECUTOR: CeleryExecutor
  AIRFLOW__CORE__FERNET_KEY: ${AIRFLOW_FERNET_KEY:?run prepare.sh}
  AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg2://airflow:${AIRFLOW_DATABASE_PASSWORD:?run prepare.sh}@postgres/airflow
  FIRSTLIGHT_APP_URL: https://${APP_HOST:-localhost}
  FIRSTLIGHT_DATABASE_URL: postgresql://firstlight:${FIRSTLIGHT_DATABASE_PASSWORD:?run prepare.sh}@postgres/firstlight
  FIRSTLIGHT_DROP_FOLDER: /drop
  FIRSTLIGHT_KAFKA_SERVERS: kafka:9092
  FIRSTLIGHT_PROFILE: ${FIRSTLIGHT_PROFILE:-cpu}

x-airflow: &airflow
  <<: *service
  image: firstlight:local
  build: { context: .., dockerfile: docker/Dockerfile }
  user: "50000"
  init: true
  environment: *environment
  env_file: [{ path: study.env, required: false }]
  volumes: ["airflow:/var/lib/airflow"]
  depends_on:
    kafka: { condition: service_healthy }
    redis: { condition: service_healthy }
    migrate: { condition: service_completed_successfully }

# Only workers, the web app and the command see the master key, the ledger and the drop folder.
x-worker: &worker
  <<: *airflow
  volumes:
    - airflow:/var/lib/airflow
    - home:/var/lib/firstlight
    - ledger:/var/lib/firstlight-ledger
    - models:/home/firstlight/.cache
    - ./drop:/drop
  stop_grace_period: 2m
  healthcheck:
    <<: *check
    test:
      - CMD-SHELL
      - celery --app airflow.providers.celery.executors.celery_executor.app inspect ping --destination "celery@$$(hostname)"

services:
  postgres:
    <<: *service
    image: postgres:18.1
    user: postgres
    shm_size: 1g
    command: [postgres, -c, log_min_error_statement=panic]
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run prepare.sh}
      FIRSTLIGHT_DATABASE_PASSWORD: ${FIRSTLIGHT_DATABASE_PASSWORD}
      AIRFLOW_DATABASE_PASSWORD: ${AIRFLOW_DATABASE_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql
      - ./databases.sh:/docker-entrypoint-initdb.d/databases.sh:ro
    ports: ["127.0.0.1:5432:5432"]
    healthcheck: { <<: *check, test: [CMD, pg_isready, --host, 127.0.0.1] }

  redis:
    <<: *service
    image: redis:7.2
    user: redis
    command: [redis-server, --requirepass, "${REDIS_PASSWORD}"]
    environment: { REDISCLI_AUTH: "${REDIS_PASSWORD}" }
    healthcheck: { <<: *check, test: [CMD-SHELL, "redis-cli ping | grep -q PONG"] }

  kafka:
    <<: *service
    image: apache/kafka:4.3.1
    user: appuser
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      <<: *check
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:9092"]

  migrate:
    <<: *airflow
    restart: "no"
    environment:
      <<: *environment
      ADMIN_PASSWORD: ${AIRFLOW_ADMIN_PASSWORD:?run prepare.sh}
    command:
      - bash
      - -c
      - >-
        umask 077 && airflow db migrate &&
        printf '{"admin": "%s"}' "$$ADMIN_PASSWORD" > "$$AIRFLOW_HOME/simple_auth_manager_passwords.json.generated"
    depends_on:
      postgres: { condition: service_healthy }

  api-server:
    <<: *airflow
    command: [airflow, api-server]
    ports: ["127.0.0.1:8080:8080"]
    healthcheck:
      <<: *check
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8080/api/v2/version')"]

  scheduler:
    <<: *airflow
    command: [airflow, scheduler, --skip-serve-logs]
    healthcheck: { <<: *check, test: [CMD, airflow, jobs, check, --job-type, SchedulerJob, --local] }

  dag-processor:
    <<: *airflow
    command: [airflow, dag-processor]
    healthcheck: { <<: *check, test: [CMD, airflow, jobs, check, --job-type, DagProcessorJob, --local] }

  # Collects, lands, checks and reports. The two below it score, one batch at a time each.
  worker:
    <<: *worker
    command: [airflow, celery, worker, --skip-serve-logs, --queues, default, --concurrency, "2"]

  cpu-scorer:
    <<: *worker
    profiles: [cpu]
    command: [airflow, celery, worker, --skip-serve-logs, --queues, gpu, --concurrency, "1"]

  gpu-scorer:
    <<: *worker
    profiles: [gpu]
    command: [airflow, celery, worker, --skip-serve-logs, --queues, gpu, --concurrency, "1"]
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

  app:
    <<: *worker
    command: [firstlight, serve, --host, 0.0.0.0]
    environment:
      <<: *environment
      FORWARDED_ALLOW_IPS: "*"  # it has no published port, so only the proxy reaches it
    healthcheck:
      <<: *check
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/health')"]

  proxy:
    <<: *service
    build: { context: ., dockerfile: proxy.Dockerfile }
    cap_add: [NET_BIND_SERVICE]  # the program carries this capability, and cannot start without it
    environment: { APP_HOST: "${APP_HOST:-localhost}" }
    volumes: ["certificates:/data"]
    ports: ["${APP_BIND:-127.0.0.1}:443:443"]
    depends_on: [app]
    healthcheck: { <<: *check, test: [CMD, nc, -z, 127.0.0.1, "443"] }

volumes: { airflow: {}, certificates: {}, home: {}, kafka: {}, ledger: {}, models: {}, postgres: {} }
