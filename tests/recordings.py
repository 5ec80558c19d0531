"""Recordings for tests. The voice is eSpeak's."""

import io
import shutil
import subprocess

import av
import numpy as np
from PIL import Image
from study import picture

from firstlight.core import clips


def spoken(words, needs, pitch=50):
    if not shutil.which("espeak-ng"):
        needs("espeak-ng is not installed")
    command = ["espeak-ng", "-v", "en-us", "-s", "140", "-p", str(pitch), "--stdout", words]
    return subprocess.run(command, capture_output=True, check=True).stdout


def video(sound=None, words="", place="somewhere"):
    """Two seconds of one picture, with a place in its metadata."""
    saved, image = io.BytesIO(), Image.open(io.BytesIO(picture(words)))
    with av.open(saved, "w", "mp4") as out:
        out.metadata["comment"] = place
        pictures = out.add_stream("mpeg4", 5, width=image.width, height=image.height)
        voice = out.add_stream("aac", clips.RATE, layout="mono") if sound else None
        for frame in [*(av.VideoFrame.from_image(image) for _ in range(10)), None]:
            out.mux(pictures.encode(frame))
        if voice:
            frame = av.AudioFrame.from_ndarray(clips.samples(sound)[None], "flt", "mono")
            frame.sample_rate = clips.RATE
            out.mux([*voice.encode(frame), *voice.encode(None)])
    return saved.getvalue()


def hum(seconds):
    return clips.encode(np.sin(np.arange(seconds * clips.RATE, dtype=np.float32) / 9) / 4)
