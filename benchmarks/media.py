"""Captions beside the same model as it is shipped, and the other describers of media."""

import io
import os
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from PIL import Image

from firstlight.core import clips, images
from firstlight.core.posts import Content
from firstlight.core.settings import Settings
from firstlight.models import captioner, catalogue
from firstlight.processing.profiles import Profile


def _public(pattern):
    return sorted(Path(data).glob(pattern)) if (data := os.environ.get("PUBLIC_DATA")) else []


def pictures(count):
    """The public memes; without them, a fractal."""
    drawn = io.BytesIO()
    Image.effect_mandelbrot((1000, 750), (-2, -1, 1, 1), 50).save(drawn, "PNG")
    files = [path.read_bytes() for path in _public("memes/*.png")[:count]] or [drawn.getvalue()]
    return [images.normalize(each) for each in islice(cycle(files), count)]


def seconds_of_speech():
    """The public readings, in one item for each second. None without them: Whisper skips noise."""
    pieces = [clips.samples(path.read_bytes()) for path in _public("speech/librivox/*.wav")]
    sound = np.concatenate(pieces * 3) if pieces else []
    return [sound[start : start + clips.RATE] for start in range(0, len(sound), clips.RATE)]


def captions(files, folder, options):
    model = Profile(Settings.load()).preparer.describers[0].captioner

    def job(files=files):
        return len(model.caption(list(map(images.decode, files)), [False] * len(files)))

    job(files[:1])
    return job


def as_shipped(files, folder, options):
    """Its own processor's tiles, 32 bits, one image at a time; the same prompt and length."""
    from firstlight.models.quiet import transformers

    source = catalogue.SMOLVLM.fetch(None)
    processor = transformers.AutoProcessor.from_pretrained(source)
    model = transformers.AutoModelForImageTextToText.from_pretrained(source, dtype="float32")
    asked = [{"type": "image"}, {"type": "text", "text": captioner.PROMPTS[False]}]
    prompt = processor.apply_chat_template(
        [{"role": "user", "content": asked}], add_generation_prompt=True
    )

    def caption(file):
        inputs = processor(text=prompt, images=[images.decode(file)], return_tensors="pt")
        return model.generate(**inputs, max_new_tokens=captioner.MAX_TOKENS, do_sample=False)

    return lambda: len(list(map(caption, files)))


def _preparing(inputs, files):
    preparer = Profile(Settings.load()).preparer_for(inputs)
    preparer.prepare([Content("", (files[0],))])
    return lambda: len(preparer.prepare([Content("", (file,), faces=True) for file in files]))


def words_and_caption(files, folder, options):
    return _preparing((), files)


def for_a_meme_model(files, folder, options):
    return _preparing(("reading", "image"), files)


def expressions(files, folder, options):
    """With the model of FIRSTLIGHT_FACE_MODEL."""
    reader = Profile(Settings.load()).preparer.describers[0].faces
    reader._members  # noqa: B018
    return lambda: len([reader.read(images.decode(file)) for file in files])


def speech(seconds, folder, options):
    preparer = Profile(Settings.load()).preparer_for(("audio",))
    short, whole = (clips.encode(np.concatenate(each)) for each in (seconds[:3], seconds))
    preparer.prepare([Content("", sounds=(short,))])
    return lambda: len(seconds) * len(preparer.prepare([Content("", sounds=(whole,))])[0].media)
