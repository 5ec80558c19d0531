"""Whisper: what a clip says, and a vector for how each utterance in it sounds."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from firstlight.core import clips
from firstlight.core.errors import require_extra
from firstlight.models.blending import Array
from firstlight.models.hub import Base
from firstlight.models.scorer import Manifest

# Whisper gives a state for each 20 ms, of at most 30 s. These lengths are in such steps.
_STEP = clips.RATE // 50
_WINDOW, _PAUSE, _SHORTEST = 1500, 15, 10
_SILENT = 0.002
_NO_SPEECH = 0.6


@dataclass(frozen=True, repr=False)
class Heard:
    text: str
    utterances: list[list[float]]


def _windows(loudness: Array) -> Iterator[slice]:
    """Each ends at the quietest moment of its last ten seconds, so that no word is cut in two."""
    start, smooth = 0, np.convolve(loudness, np.ones(_PAUSE), "same")
    while len(loudness) - start > _WINDOW:
        stop = start + _WINDOW - 500 + int(smooth[start + _WINDOW - 500 : start + _WINDOW].argmin())
        yield slice(start, stop)
        start = stop
    yield slice(start, len(loudness))


def _utterances(loudness: Array) -> list[slice]:
    loud = np.flatnonzero(loudness > max(np.quantile(loudness, 0.95) / 10, _SILENT))
    runs = np.split(loud, np.flatnonzero(np.diff(loud) > _PAUSE) + 1)
    return [slice(run[0], run[-1] + 1) for run in runs if len(run) >= _SHORTEST]


class Listener:
    def __init__(self, base: Base, mirror: Path | None) -> None:
        self._base, self._mirror = base, mirror

    @cached_property
    def _pinned(self) -> Base:
        return self._base.pinned(self._mirror)

    @property
    def manifest(self) -> Manifest:
        return {**self._pinned.model_dump(), "no_speech": _NO_SPEECH}

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        from firstlight.models.loading import naming, pretrained
        from firstlight.models.precision import fast_dtype
        from firstlight.models.quiet import transformers

        with naming(folder := self._pinned.fetch(self._mirror)):
            processor = transformers.WhisperProcessor.from_pretrained(folder)
            whisper = transformers.WhisperForConditionalGeneration
            return processor, pretrained(whisper, folder, dtype=fast_dtype())

    def hear(self, sound: bytes) -> Heard:
        require_extra("voice", "av")  # the worker is at fault, and not the post
        samples = clips.samples(sound)
        steps = np.pad(samples, (0, _STEP - len(samples) % _STEP)).reshape(-1, _STEP)
        loudness, texts, vectors = steps.std(axis=1), [], []
        for window in _windows(loudness):
            if utterances := _utterances(loudness[window]):
                text, states = self._transcribe(steps[window].ravel())
                texts += [text] if text else []
                vectors += [states[each].mean(axis=0) for each in utterances if text]
        return Heard(" ".join(texts), np.round(np.array(vectors, float), 4).tolist())

    def _transcribe(self, samples: Array) -> tuple[str, Array]:
        """No text where it hears no speech: over music or noise, Whisper makes words up."""
        import torch

        processor, model = self._loaded
        spectrum = processor(samples, sampling_rate=clips.RATE, return_tensors="pt").input_features
        with torch.inference_mode():
            encoded = model.get_encoder()(spectrum.to(model.dtype), output_hidden_states=True)
            # The last layer keeps what is said. How it is said is plainer in the ones below.
            depth, config = len(encoded.hidden_states) - 1, model.generation_config
            layers = [encoded.hidden_states[depth * third // 3][0] for third in (1, 2, 3)]
            states = torch.cat(layers, dim=1).float().numpy()
            start = torch.tensor([[config.decoder_start_token_id]])
            first = model(encoder_outputs=encoded, decoder_input_ids=start).logits[0, 0].float()
            if first.softmax(0)[config.no_timestamps_token_id - 1] > _NO_SPEECH:
                return "", states
            most = 10 + 7 * len(samples) // clips.RATE  # ends a loop of one phrase
            task = {"task": "transcribe"} if config.is_multilingual else {}
            tokens = model.generate(encoder_outputs=encoded, max_new_tokens=most, **task)
        return processor.batch_decode(tokens, skip_special_tokens=True)[0].strip(), states
