import numpy as np
import pytest
from recordings import hum, spoken, video
from study import day, outcomes, person, post

from firstlight.core import clips, media
from firstlight.core.errors import BadInputError
from firstlight.core.posts import Content
from firstlight.jobs.personal_data import export

SAID = "I want to kill myself. I told my friend Jennifer that I want to die."


def test_a_spoken_post_is_anonymized_and_scored_in_the_nightly_job(study, needs):
    study.enrol(person(scopes="voice"), person("ben"))
    (study.folder / "clip").write_bytes(video(spoken(SAID, needs), "zebra"))
    taken = study.ingest(*(post(who, "", media=["clip"]) for who in ("ana", "ben")))
    assert outcomes(taken) == {("waiting", ""): 1, ("refused", "scope not granted"): 1}
    study.run()

    assert study.analyst("select flagged from post_scores where condition = 'suicide_risk'") == [
        (True,)
    ]
    [row] = export(study.settings, "ana")["prepared_posts"]["rows"]
    [part] = row["content"]["media"]
    assert (part["kind"], row["content"]["features"]) == ("transcript", {})
    assert "<PERSON>" in part["text"]
    assert "Jennifer" not in part["text"]
    study.withdraw(scopes=["voice"])
    assert study.visible_posts() == 0


def test_a_post_is_scored_again_without_the_clip_that_was_added_and_withdrawn(study):
    (study.folder / "clip.mp4").write_bytes(video())
    row = post(media=["clip.mp4"])
    for signed, scopes in ((30, "text"), (20, "text voice")):
        study.enrol(person(age=20, scopes=scopes, consented_at=day(signed)))
        study.ingest(row)
        study.run()
    study.withdraw(scopes=["voice"])
    assert study.visible_posts() == 0
    study.ingest(row)
    study.run()
    assert (study.visible_posts(), study.account()["scored", ""]) == (1, 1)


def test_withdrawing_voice_takes_a_queued_videos_frames_too(study):
    study.enrol(person(scopes="text images voice"))
    (study.folder / "clip.mp4").write_bytes(video(words="zebra"))
    study.ingest(post(media=["clip.mp4"]))
    assert study.waiting()[0][1] >= 1
    study.withdraw(scopes=["voice"])
    study.run()
    assert export(study.settings, "ana")["prepared_posts"]["rows"][0]["content"]["media"] == []


def test_a_clip_keeps_its_sound_and_frames_and_loses_its_metadata():
    original = video(hum(2), place="zqplace")
    clip = clips.normalize(original, with_frames=True)
    assert (b"zqplace" in original, b"zqplace" in b"".join(clip.parts)) == (True, False)
    assert len(clips.samples(clip.sound)) / clips.RATE == pytest.approx(2, abs=0.2)
    assert clip.frames
    assert clips.normalize(original, with_frames=False).frames == ()


def test_a_broken_or_long_clip_is_set_aside_with_its_cause():
    names, load = media.in_memory([video(hum(1))[:300], b"#EXTM3U\nother.ts\n"])
    broken, playlist = media.attach(load, names, "post").problems
    assert (broken.place, "damaged" in broken.cause) == ("post, clip 1", True)
    assert "not an image" in playlist.cause
    with pytest.raises(BadInputError, match="longer than the limit of 0 minutes"):
        clips.samples(hum(3), minutes=0)


def test_silence_has_no_words(pipeline):
    silent = clips.encode(clips.samples(hum(2)) * 0)
    assert pipeline.prepare([Content("", sounds=(silent,))])[0].empty


def test_a_clip_longer_than_whispers_window_is_heard_to_its_end(pipeline, needs):
    first, last = (
        clips.samples(spoken(each, needs)) for each in ("We walked to school today.", SAID)
    )
    sound = clips.encode(np.concatenate([first, np.zeros(29 * clips.RATE, np.float32), last]))
    [part] = pipeline.prepare([Content("", sounds=(sound,))])[0].media
    assert ("school" in part.text, "myself" in part.text) == (True, True)
