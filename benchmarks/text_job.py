"""Times the whole text job beside two stacks built from stock parts, in one run.

    make bench ARGS="--posts FILE"     JSON Lines with `text`; rows of its test split, if it has one

Without a file, the posts are the demo's sentences, shuffled together to the length of Dreaddit's.
Each contender runs alone in a process of its own, with its models loaded before the clock starts.
"""

import argparse
import importlib
import json
import logging
import multiprocessing
import os
import tempfile
import threading
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import psutil
from workload import add_posts_option, describe_machine, load_posts, sample_by_length

from firstlight.core.posts import CONDITIONS, Content
from firstlight.core.settings import Settings
from firstlight.jobs import consent, demo, ingest, nightly
from firstlight.processing.profiles import build_pipeline

STOCK_MODEL = "FacebookAI/roberta-base"
PARTICIPANTS = 50


def firstlight(texts, folder, spacy_model):
    """From a posts file to scores in Postgres: gate, seal, land, anonymize, score, store."""
    settings = demo.demo_settings(Settings.load(), folder / "home")
    roster, posts = folder / "roster.csv", folder / "posts.jsonl"
    people = "".join(f"p{n},2000-01-01,2024-01-01,text\n" for n in range(PARTICIPANTS))
    roster.write_text("participant_id,birth_date,consented_at,scopes\n" + people)
    now = datetime.now(UTC).isoformat()
    rows = (
        {"participant_id": f"p{n % PARTICIPANTS}", "post_id": n, "created_at": now, "text": text}
        for n, text in enumerate(texts)
    )
    posts.write_text("".join(json.dumps(row) + "\n" for row in rows))
    consent.import_roster(settings, roster)
    pipeline = build_pipeline(settings)
    pipeline.process([Content("Warming up.")])
    importlib.import_module("great_expectations")  # like the models, it loads once for a night

    def job():
        ingest.ingest(settings, posts)
        return nightly.run_nightly(settings, pipeline=pipeline).states["scored"]

    return job


def presidio(spacy_model):
    from presidio_analyzer import AnalyzerEngine
    from presidio_analyzer.nlp_engine import SpacyNlpEngine
    from presidio_anonymizer import AnonymizerEngine
    from tldextract import tldextract

    logging.getLogger("presidio-analyzer").setLevel(logging.ERROR)
    tldextract.TLD_EXTRACTOR.suffix_list_urls = ()  # its bundled list, and no download
    engine = SpacyNlpEngine(models=[{"lang_code": "en", "model_name": spacy_model}])
    analyzer, anonymizer = AnalyzerEngine(nlp_engine=engine), AnonymizerEngine()
    return lambda text: anonymizer.anonymize(text, analyzer.analyze(text, "en")).text


def stock(texts, folder, spacy_model):
    """Presidio, then one roberta-base pipeline for each condition. It stores nothing."""
    from firstlight.models.quiet import transformers

    anonymize = presidio(spacy_model)
    # The heads are untrained, which costs the same time.
    models = [transformers.pipeline("text-classification", STOCK_MODEL) for _ in CONDITIONS]

    def job(texts=texts):
        anonymized = [anonymize(text) for text in texts]
        return min(len(model(anonymized, truncation=True, max_length=512)) for model in models)

    job(texts[:2])
    return job


def tuned(texts, folder, spacy_model):
    """The same, with ONNX Runtime in int8 and length-sorted batches."""
    import onnxruntime
    import torch
    from onnxruntime.quantization import quantize_dynamic

    from firstlight.models.quiet import transformers

    anonymize = presidio(spacy_model)
    tokenizer = transformers.AutoTokenizer.from_pretrained(STOCK_MODEL)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(STOCK_MODEL)
    example = tokenizer(
        ["A short one.", "A somewhat longer one."], padding=True, return_tensors="pt"
    )
    names = ["input_ids", "attention_mask"]
    axes = {name: {0: "batch", 1: "tokens"} for name in names}
    inputs = tuple(example[name] for name in names)
    exact, int8 = folder / "exact.onnx", folder / "int8.onnx"
    torch.onnx.export(model, inputs, exact, input_names=names, dynamic_axes=axes, dynamo=False)
    logging.disable(logging.WARNING)
    quantize_dynamic(exact, int8)
    sessions = [onnxruntime.InferenceSession(int8) for _ in CONDITIONS]

    def job(texts=texts):
        anonymized = sorted((anonymize(text) for text in texts), key=len)
        batches = [
            dict(
                tokenizer(part, padding=True, truncation=True, max_length=512, return_tensors="np")
            )
            for part in (anonymized[start : start + 8] for start in range(0, len(texts), 8))
        ]
        return min(sum(len(each.run(None, batch)[0]) for batch in batches) for each in sessions)

    job(texts[:2])
    return job


def anonymizer(texts, folder, spacy_model):
    """Cleaning and anonymizing alone."""
    preparer = build_pipeline(Settings.load()).preparer
    preparer.prepare([Content("Warming up.")])
    return lambda: len(preparer.prepare([Content(text) for text in texts]))


def presidio_alone(texts, folder, spacy_model):
    anonymize = presidio(spacy_model)
    anonymize("Warming up.")
    return lambda: len([anonymize(text) for text in texts])


def measure(contender, texts, spacy_model):
    """Posts a second, and the peak memory of the process and its embedded database."""
    warnings.simplefilter("ignore")
    peak, done = 0, threading.Event()

    def watch(folder):
        nonlocal peak
        while not done.wait(0.25):
            try:
                processes = [psutil.Process()]
                for pid_file in folder.glob("home/postgres/postmaster.pid"):
                    server = psutil.Process(int(pid_file.read_text().split()[0]))
                    processes += [server, *server.children()]
                peak = max(peak, sum(each.memory_info().rss for each in processes))
            except (psutil.Error, OSError, IndexError):
                continue  # the server was starting or stopping

    with tempfile.TemporaryDirectory() as folder:
        threading.Thread(target=watch, args=[Path(folder)], daemon=True).start()
        job = contender(texts, Path(folder), spacy_model)
        started = time.perf_counter()
        scored = job()
        seconds = time.perf_counter() - started
        done.set()
    if scored < 0.98 * len(texts):
        raise SystemExit(f"{contender.__name__} scored only {scored} of {len(texts)} posts")
    return scored / seconds, peak / 1e9


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add_posts_option(parser)
    parser.add_argument("--spacy-model", default="en_core_web_lg", help="a name or a folder")
    parser.add_argument("--sample", type=int, default=96, help="posts for the two slow stacks")
    options = parser.parse_args()
    texts = load_posts(options.posts)
    sample = sample_by_length(texts, options.sample)

    route = "through Kafka" if os.environ.get("FIRSTLIGHT_KAFKA_SERVERS") else "with no broker"
    print(f"{describe_machine()}; four conditions; {route}")
    print(f"{'':15}{'posts':>7}{'posts/s':>9}{'peak GB':>9}{'Firstlight is':>15}")
    whole_job = (firstlight, texts), (stock, sample), (tuned, sample)
    for contest in (whole_job, ((anonymizer, texts), (presidio_alone, texts))):
        ours = None
        for contender, posts in contest:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                rate, peak = process.submit(measure, contender, posts, options.spacy_model).result()
            ours = ours or rate
            figures = f"{len(posts):7}{rate:9.2f}{peak:9.2f}{ours / rate:14.1f}x"
            print(f"{contender.__name__:15}{figures}", flush=True)


if __name__ == "__main__":
    main()
