"""Whether the time for each post and the peak memory stay flat as the backlog grows."""

import argparse
import multiprocessing
import resource
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from workload import add_posts_option, describe_machine, load_posts, new_study

from firstlight.core.runs import Run
from firstlight.jobs import ingest, nightly
from firstlight.jobs.accounts import status
from firstlight.jobs.session import session
from firstlight.processing.lease import leased
from firstlight.processing.worker import Worker

PEOPLE, CLAIMS = 1000, 60


def measure(texts, count):
    with tempfile.TemporaryDirectory() as folder:
        settings, posts = new_study(Path(folder), texts, count, PEOPLE)
        with session(settings) as (database, keys):
            run, started = nightly.start(settings), time.perf_counter()
            ingest.ingest(settings, posts)
            nightly.land(settings, run)
            taken = time.perf_counter() - started
            worker, claims = Worker(database, keys, Run(run), pipeline=None), []
            with leased(database) as lease:
                for _ in range(CLAIMS):
                    started = time.perf_counter()
                    size = len(worker.claim(lease))
                    claims.append((time.perf_counter() - started) / size)
            started = time.perf_counter()
            assert status(settings).account.states["waiting"] == count
            counted = time.perf_counter() - started
            with database.connection.cursor() as cursor:
                cursor.execute("select pg_database_size(current_database())")
                [stored] = cursor.fetchone()
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return 1000 * taken / count, 1000 * statistics.median(claims), memory, counted, stored / count


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_posts_option(parser)
    parser.add_argument("sizes", type=int, nargs="*", default=[100_000, 1_000_000])
    options = parser.parse_args()
    print(f"{describe_machine()}; {PEOPLE} people")
    titles = ("posts", "ingest, ms", "claim, ms", "peak MB", "status, s", "bytes a post")
    print("".join(f"{title:>14}" for title in titles))
    for count in options.sizes:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            figures = process.submit(measure, load_posts(options.posts), count).result()
        print(f"{count:14,}" + "".join(f"{figure:14.3f}" for figure in figures), flush=True)


if __name__ == "__main__":
    main()
