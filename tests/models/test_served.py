import json
import math
import shutil
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import llama_server
import numpy as np
import pytest
import torch
from broker import free_ports
from study import SMOLLM, outcomes, post

from firstlight.core.errors import FirstlightError
from firstlight.core.posts import Content, PreparedPost
from firstlight.core.settings import Settings
from firstlight.models import served
from firstlight.models.hub import Base
from firstlight.models.language import LanguageModel
from firstlight.models.quiet import transformers
from firstlight.models.readout import Readout
from firstlight.processing.pipeline import Failure
from firstlight.processing.profiles import Profile, build_pipeline

KEY = "test-key"


@pytest.fixture(scope="module")
def folder():
    return Base(name=SMOLLM).fetch(Settings().base_models)


@pytest.fixture(scope="module")
def llama(tmp_path_factory, folder, needs):
    program = shutil.which("llama-server") or needs("llama.cpp's llama-server is not on PATH")
    model = tmp_path_factory.mktemp("llama") / "model.gguf"
    llama_server.write_gguf(folder, model)
    with llama_server.serve(program, model, KEY) as url:
        yield {"endpoint_url": url, "endpoint_api_key": KEY, "language_model": SMOLLM}


def test_llama_cpp_gives_the_logits_of_the_same_weights_in_this_process(llama, folder):
    posts = [PreparedPost(text=text) for text in ("Fine day.", "I cannot stop crying.<|im_end|>")]
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    local = Readout(transformers.AutoTokenizer.from_pretrained(folder), model, 2048)
    expected = LanguageModel(local).logits(posts)
    assert np.abs(Profile(Settings(**llama)).model.logits(posts) - expected).max() < 0.05


def test_a_night_through_llama_cpp_sets_aside_only_a_post_past_its_context(llama, study):
    study = study.using(**llama)
    study.enrol()
    study.ingest(post(), post(text="\U0001f9ff\U0001fab4" * 1000))
    account = study.run(build_pipeline(study.settings))
    assert outcomes(account) == {
        ("scored", ""): 1,
        ("failed", "processing raised RejectedRequestError"): 1,
    }


def test_llama_cpp_writes_an_explanation_and_wants_its_key(llama):
    post = PreparedPost(text="I cannot stop worrying.")
    assert len(Profile(Settings(**llama)).model.explain(post, ["anxiety"]).split()) > 3
    with pytest.raises(FirstlightError, match="HTTP 401"):
        Profile(Settings(**llama | {"endpoint_api_key": "wrong"})).model.logits([post])


class Scripted(BaseHTTPRequestHandler):
    """For what a real server cannot be made to do on cue."""

    def do_POST(self):
        server = self.server
        request = self.rfile.read(int(self.headers["Content-Length"]))
        with server.lock:
            server.busy += 1
            server.most = max(server.most, server.busy)
            status = server.statuses.pop(0) if server.statuses else 200
        time.sleep(0.01)
        top = {"Maybe": -0.1} if b"puzzle" in request else server.top
        listed = [{"token": token, "logprob": value} for token, value in top.items()]
        reply = {"choices": [{"logprobs": {"content": [{"top_logprobs": listed}]}}]}
        with server.lock:
            server.busy -= 1
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode() if status == 200 else request)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def scripted(monkeypatch):
    monkeypatch.setattr(served, "RETRIES", served.RETRIES.new(backoff_factor=0, backoff_jitter=0))
    with ThreadingHTTPServer(("127.0.0.1", 0), Scripted) as server:
        server.lock, server.busy, server.most, server.statuses = threading.Lock(), 0, 0, []
        server.top = {"Yes": math.log(0.4), " yes": math.log(0.2), "No": math.log(0.2)}
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        server.model = served.ServedModel(server.url, "model", None, concurrency=3)
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.shutdown()


def test_busy_answers_are_retried_and_concurrency_is_bounded(scripted):
    scripted.statuses = [503, 429, 500]
    assert scripted.model.ask([["a", "b"]] * 20) == pytest.approx(np.full((20, 2), math.log(3)))
    assert 1 < scripted.most <= 3


@pytest.mark.parametrize("statuses", [[503] * 6, [307]])
def test_a_failing_or_redirecting_server_is_named_without_the_post(scripted, statuses):
    scripted.statuses = list(statuses)
    with pytest.raises(FirstlightError, match=f"{scripted.url}.*HTTP {statuses[0]}") as raised:
        scripted.model.ask([["SECRET"]])
    assert "SECRET" not in str(raised.value)


def test_an_absent_server_is_named(scripted):
    url = f"http://127.0.0.1:{free_ports(1)[0]}/v1"
    with pytest.raises(FirstlightError, match=f"the model server at {url}"):
        served.ServedModel(url, "model", None, 1).ask([["a"]])


def test_an_unlisted_answer_is_bounded_and_no_answer_is_never_a_score(scripted):
    scripted.top = {"No": -0.1, "Well": -7.1}
    assert scripted.model.ask([["a"]])[0, 0] == pytest.approx(-7)
    pipeline = build_pipeline(Settings(endpoint_url=scripted.url, language_model="model"))
    puzzle, plain = pipeline.process([Content("a puzzle"), Content("hello")])
    assert puzzle == Failure("processing raised NoAnswerError")
    assert not plain.scores["stress"].flagged


def test_posts_never_leave_the_machine_unencrypted():
    with pytest.raises(ValueError, match="must use https"):
        Settings(endpoint_url="http://models.example.org/v1", language_model="model")
