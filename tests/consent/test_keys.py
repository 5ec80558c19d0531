import stat

import pytest
from study import post

from firstlight.core.errors import FirstlightError


def test_the_home_and_master_key_are_private(study):
    study.enrol()
    home = study.settings.home
    assert stat.S_IMODE(home.stat().st_mode) == 0o700
    assert stat.S_IMODE((home / "master.key").stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "is missing"), ("ab" * 32, "is not the one"), ("hunter2", "64 hexadecimal digits")],
)
def test_a_missing_or_wrong_master_key_stops_everything(study, content, message):
    study.enrol()
    key = study.settings.home / "master.key"
    key.unlink()
    if content:
        key.write_text(content)
    with pytest.raises(FirstlightError, match=message):
        study.ingest(post())
    assert key.exists() == bool(content)
