"""A language model behind an OpenAI-compatible endpoint that the user runs (vLLM, llama.cpp)."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import urllib3

from firstlight.core.errors import FirstlightError
from firstlight.models import prompt
from firstlight.models.binary import Logits
from firstlight.models.scorer import Manifest

TOP_TOKENS = 20  # the most that vLLM gives by default
RETRIES = urllib3.Retry(
    total=5,
    backoff_factor=1,
    backoff_jitter=0.5,
    status_forcelist=[408, 429, 500, 502, 503, 504],
    allowed_methods=None,
    raise_on_status=False,
)


class RejectedRequestError(Exception):
    """The server would not take this one post: most often it is longer than the context."""


class ServedModel:
    def __init__(self, url: str, name: str, api_key: str | None, concurrency: int) -> None:
        self._url = f"{url.rstrip('/')}/chat/completions"
        self._name = name
        self._concurrency = concurrency
        # urllib3 ignores proxy variables, so posts go to this address and no other.
        self._http = urllib3.PoolManager(
            maxsize=concurrency,
            headers={"Authorization": f"Bearer {api_key}"} if api_key else {},
            timeout=urllib3.Timeout(connect=10, read=300),
        )

    @property
    def manifest(self) -> Manifest:
        return {"served": self._name}

    def ask(self, groups: Sequence[Sequence[str]]) -> Logits:
        """A group's questions go one after another, so that the server's prefix cache is hit."""
        with ThreadPoolExecutor(self._concurrency) as pool:
            rows = pool.map(lambda group: [self._log_odds(each) for each in group], groups)
            return np.array(list(rows), np.float32)

    def write(self, request: str, tokens: int) -> str:
        return str(self._complete(request, max_tokens=tokens)["message"]["content"] or "")

    def _log_odds(self, question: str) -> float:
        choice = self._complete(question, max_tokens=1, logprobs=True, top_logprobs=TOP_TOKENS)
        if "content" not in (choice.get("logprobs") or {}):
            raise FirstlightError(f"the model server at {self._url} gives no log-probabilities")
        top = [each for token in choice["logprobs"]["content"] for each in token["top_logprobs"]]
        yes, no = (
            [each["logprob"] for each in top if each["token"].strip() in (word, word.lower())]
            for word in (prompt.YES, prompt.NO)
        )
        if not (yes or no):
            return math.nan
        # An answer that is missing from the list is at most as likely as the last one on it.
        floor = [min(each["logprob"] for each in top)]
        return float(np.logaddexp.reduce(yes or floor) - np.logaddexp.reduce(no or floor))

    def _complete(self, request: str, **options: Any) -> Any:
        """No error repeats the server's reply: it may quote the post."""
        messages = [{"role": "user", "content": request}]
        body = {"model": self._name, "messages": messages, "temperature": 0, **options}
        try:
            reply = self._http.request(
                "POST", self._url, json=body, retries=RETRIES, redirect=False
            )
        except urllib3.exceptions.HTTPError as error:
            cause = getattr(error, "reason", error)
            raise FirstlightError(f"the model server at {self._url} failed: {cause}") from None
        if reply.status in (400, 413, 422):
            raise RejectedRequestError(f"{self._url} answered HTTP {reply.status}")
        if reply.status != 200:
            raise FirstlightError(f"the model server at {self._url} answered HTTP {reply.status}")
        return reply.json()["choices"][0]
