"""Times each piece of work beside its peers, in one run.

Each contender runs alone in a process of its own, with its models loaded before the clock starts.
Without PUBLIC_DATA or --posts, the posts are the demo's sentences, shuffled to Dreaddit's length.
"""

import argparse
import multiprocessing
import os
import tempfile
import threading
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, suppress
from itertools import cycle, islice
from pathlib import Path

import doors
import media
import psutil
import text_job
import transport
from workload import add_posts_option, describe_machine, load_posts, sample_by_length


def contests(texts, options):
    """By name: the unit, and each contender with its items. The first is Firstlight."""
    sample = sample_by_length(texts, options.sample)
    many = list(islice(cycle(texts), 60_000))
    return {
        "text": (
            "posts",
            {text_job.firstlight: texts, text_job.stock: sample, text_job.tuned: sample},
        ),
        "overhead": ("posts", {text_job.without_models: many[:10_000]}),
        "anonymizer": ("posts", {text_job.anonymizer: texts, text_job.presidio_alone: texts}),
        "kafka": ("posts", {transport.sealed: many, transport.bare_client: many}),
        "captions": (
            "images",
            {media.captions: media.pictures(18), media.as_shipped: media.pictures(2)},
        ),
        "images": ("images", {media.words_and_caption: media.pictures(9)}),
        "memes": ("images", {media.for_a_meme_model: media.pictures(6)}),
        "faces": (
            "images",
            {media.expressions: media.pictures(36 * ("FIRSTLIGHT_FACE_MODEL" in os.environ))},
        ),
        "voice": ("seconds", {media.speech: media.seconds_of_speech()}),
    }


def measure(contender, items, options):
    """Items a second, and the peak memory of the process and its embedded database."""
    warnings.simplefilter("ignore")
    peak, done = 0, threading.Event()

    def watch(folder):
        nonlocal peak
        while not done.wait(0.25):
            with suppress(psutil.Error, OSError, IndexError):  # the server was starting or stopping
                processes = [psutil.Process()]
                for pid_file in folder.glob("home/postgres/postmaster.pid"):
                    server = psutil.Process(int(pid_file.read_text().split()[0]))
                    processes += [server, *server.children()]
                peak = max(peak, sum(each.memory_info().rss for each in processes))

    with tempfile.TemporaryDirectory() as folder, ExitStack() as options.cleanup:
        threading.Thread(target=watch, args=[Path(folder)], daemon=True).start()
        job = contender(items, Path(folder), options)
        started = time.perf_counter()
        finished = job()
        seconds = time.perf_counter() - started
        done.set()
    if finished < 0.98 * len(items):
        raise SystemExit(f"{contender.__name__} did only {finished} of {len(items)}")
    return finished / seconds, peak / 1e9


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add_posts_option(parser)
    parser.add_argument("--spacy-model", default="en_core_web_lg", help="a name or a folder")
    parser.add_argument("--sample", type=int, default=64, help="posts for the two slow stacks")
    parser.add_argument("only", nargs="*", help="names of contests, or doors")
    options = parser.parse_args()
    texts = load_posts(options.posts)
    has_broker = "FIRSTLIGHT_KAFKA_SERVERS" in os.environ
    print(f"{describe_machine()}; {'through Kafka' if has_broker else 'with no broker'}")
    print(f"{'':30}{'items':>15}{'a second':>10}{'ms each':>10}{'peak GB':>9}{'Firstlight is':>15}")
    for name, (unit, contenders) in contests(texts, options).items():
        ours = None
        for contender, items in contenders.items() if name in (options.only or [name]) else ():
            title = f"{name}: {contender.__name__}"
            if not items or (name == "kafka" and not has_broker):
                print(f"{title:30} not run: docs/performance.md says what it needs")
                continue
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                rate, peak = process.submit(measure, contender, items, options).result()
            ratio = f"{ours / rate:14.2f}x" if ours else ""
            ours = ours or rate
            figures = f"{rate:10.2f}{1000 / rate:10.2f}{peak:9.2f}{ratio}"
            print(f"{title:30}{len(items):7} {unit:7}{figures}", flush=True)
    if "doors" in (options.only or ["doors"]):
        with tempfile.TemporaryDirectory() as folder:
            for name, seconds in doors.waits(texts, Path(folder)):
                print(f"{name:40}{seconds:7.2f} s", flush=True)


if __name__ == "__main__":
    main()
