# Firstlight with Airflow. One image serves the scheduler, the UI and both kinds of worker.
FROM python:3.11.7-slim-bookworm

# OpenCV, under the OCR, links to these.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgl1 libglib2.0-0 \
    && rm -rf /var/lib/apt/lists/*

COPY . /src
RUN pip install --no-cache-dir --constraint /src/constraints.txt "/src[celery,faces,gpu,memes,voice]" \
    && useradd --uid 50000 --create-home firstlight \
    && install --directory --owner firstlight --mode 700 \
        /var/lib/firstlight /var/lib/firstlight-ledger /var/lib/airflow /home/firstlight/.cache

USER 50000
WORKDIR /var/lib/firstlight
ENV FIRSTLIGHT_HOME=/var/lib/firstlight \
    FIRSTLIGHT_LEDGER_FILE=/var/lib/firstlight-ledger/ledger.jsonl \
    AIRFLOW_HOME=/var/lib/airflow \
    AIRFLOW__CORE__DAGS_FOLDER=/usr/local/lib/python3.11/site-packages/firstlight/dags \
    AIRFLOW__CORE__LOAD_EXAMPLES=false
CMD ["firstlight", "--help"]
