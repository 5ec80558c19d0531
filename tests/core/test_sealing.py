import os
from uuid import uuid4

import pytest
from hypothesis import given
from hypothesis import strategies as st
from study import NOW

from firstlight.core.errors import BadInputError
from firstlight.core.messages import Header, Message
from firstlight.core.sealing import DataKey

KEY = DataKey(uuid4(), uuid4(), os.urandom(32))
HEADER = Header(
    post=uuid4(),
    digest=uuid4(),
    words=uuid4(),
    platform="x",
    posted_at=NOW,
    written_at=NOW,
    whole=True,
    scopes=(),
)


@given(st.text(), st.lists(st.binary(), max_size=4))
def test_a_message_opens_as_it_was_sealed(text, images):
    message = Message(HEADER, text, tuple(images))
    assert Message.open(KEY, message.seal(KEY)) == message


@given(st.binary(), st.data())
def test_any_changed_bit_is_noticed(plain, data):
    sealed = bytearray(KEY.seal("post", plain))
    sealed[data.draw(st.integers(0, len(sealed) - 1))] ^= 1 << data.draw(st.integers(0, 7))
    with pytest.raises(BadInputError):
        KEY.open("post", bytes(sealed))


def test_a_value_opens_only_with_its_key_and_for_its_purpose():
    sealed = KEY.seal("post", b"words")
    with pytest.raises(BadInputError):
        KEY.open("identity", sealed)
    with pytest.raises(BadInputError):
        DataKey(KEY.participant, KEY.id, os.urandom(32)).open("post", sealed)
    assert sealed != KEY.seal("post", b"words")
