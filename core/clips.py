"""Turns a recording into mono speech and a few frames, with no metadata."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any

from firstlight.core import images
from firstlight.core.errors import BadInputError, FirstlightError, require_extra

MAX_FILE_BYTES = 512 * 2**20
MAX_MINUTES = 15
RATE = 16_000
FRAMES = 3
_FRAME_SIDE = 960
# Only these are opened. Left to guess, FFmpeg also takes playlists, and fetches what they name.
_CONTAINERS = {
    "mp4": rb".{4}ftyp(?!hei|hev|mif|msf|avi)",
    "matroska": rb"\x1aE\xdf\xa3",
    "wav": rb"RIFF.{4}WAVE",
    "ogg": rb"OggS",
    "flac": rb"fLaC",
    "amr": rb"#!AMR",
    "aac": rb"\xff[\xf1\xf9]",
    "mp3": rb"ID3|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]",
}


@dataclass(frozen=True, repr=False)
class Clip:
    """`sound` is Opus in Ogg, or empty for a video that has none. `frames` are JPEG."""

    sound: bytes
    frames: tuple[bytes, ...] = ()

    @property
    def parts(self) -> tuple[bytes, ...]:
        return self.sound, *self.frames


def container_of(start: bytes) -> str | None:
    """By content: some exports give a video no extension."""
    return next((n for n, sign in _CONTAINERS.items() if re.match(sign, start, re.DOTALL)), None)


@contextmanager
def _opened(data: bytes) -> Iterator[Any]:
    try:
        require_extra("voice", "av")
    except FirstlightError as error:
        raise BadInputError(f"is a clip, and {error}") from None
    import av

    if not (container := container_of(data[:12])):
        raise BadInputError(f"is not a recording of a known kind ({', '.join(_CONTAINERS)})")
    try:
        with av.open(io.BytesIO(data), "r", container) as opened:
            yield opened
    except (av.FFmpegError, ValueError, EOFError) as error:
        raise BadInputError(f"is damaged or cut short ({type(error).__name__})") from None


def normalize(data: bytes, *, with_frames: bool) -> Clip:
    sound = samples(data)
    frames = tuple(_frames(data)) if with_frames else ()
    return Clip(encode(sound) if len(sound) else b"", frames)


def samples(data: bytes, minutes: int = MAX_MINUTES) -> Any:
    """Its sound as 16 kHz mono floats."""
    import numpy as np

    with _opened(data) as opened:
        from av import AudioResampler

        too_long = BadInputError(f"is longer than the limit of {minutes} minutes")
        if (opened.duration or 0) > (60 * minutes + 1) * 10**6:
            raise too_long
        if not (opened.streams.audio or opened.streams.video):
            raise BadInputError("has neither sound nor pictures")
        resampler, pieces, count = AudioResampler("flt", "mono", RATE), [np.zeros(0, np.float32)], 0
        for frame in chain(_decoded(opened) if opened.streams.audio else (), [None]):
            for piece in resampler.resample(frame):
                pieces.append(piece.to_ndarray()[0])
                if (count := count + piece.samples) > (60 * minutes + 1) * RATE:
                    raise too_long  # a header need not tell the length
    return np.concatenate(pieces)


def _decoded(opened: Any) -> Iterator[Any]:
    """A stray packet, such as padding at the end of an MP3, does not cost the recording."""
    from av import InvalidDataError

    good = bad = 0
    for packet in opened.demux(audio=0):
        try:
            yield from packet.decode()
            good += 1
        except InvalidDataError:
            bad += 1
    if bad > good / 10:
        raise ValueError


def encode(sound: Any) -> bytes:
    import av

    saved, frame = io.BytesIO(), av.AudioFrame.from_ndarray(sound[None], "flt", "mono")
    frame.sample_rate = RATE
    with av.open(saved, "w", "ogg") as out:
        stream: Any = out.add_stream("libopus", RATE, layout="mono", bit_rate=32_000)
        out.mux([*stream.encode(frame), *stream.encode(None)])
    return saved.getvalue()


def _frames(data: bytes) -> Iterator[bytes]:
    """The key frames nearest to evenly spaced moments. Cover art counts as one."""
    with _opened(data) as opened:
        seen = set()
        for number in range(FRAMES if opened.streams.video else 0):
            stream = opened.streams.video[0]
            if stream.cctx.width * stream.cctx.height > images.MAX_PIXELS:
                raise BadInputError("has frames that are too large")
            opened.seek(int((opened.duration or 0) * (number + 0.5) / FRAMES))
            frame = next(opened.decode(stream), None)
            if frame and frame.pts not in seen:
                seen.add(frame.pts)
                image, saved = frame.to_image().rotate(frame.rotation, expand=True), io.BytesIO()
                image.thumbnail((_FRAME_SIDE, _FRAME_SIDE))
                image.save(saved, "JPEG", quality=85)
                yield saved.getvalue()
