"""Authenticated encryption under a participant's own key.

A sealed value is `FL`, a format byte, the key's id (16 bytes), a nonce (12) and AES-256-GCM
ciphertext. The header and the value's purpose are authenticated with it.
"""

import os
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal
from uuid import UUID

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from firstlight.core.errors import BadInputError

Purpose = Literal["post", "prepared", "evidence", "explanation", "identity", "reddit", "note"]

_MAGIC, _FORMAT = b"FL", 1
_HEADER = len(_MAGIC) + 1 + 16
_NONCE = 12
_TAG = 16


def key_id_of(sealed: bytes) -> UUID:
    if not sealed.startswith(_MAGIC) or len(sealed) < _HEADER + _NONCE + _TAG:
        raise BadInputError("is not a sealed Firstlight message")
    if sealed[2] != _FORMAT:
        raise BadInputError(f"is sealed in format {sealed[2]}, which this release does not know")
    return UUID(bytes=sealed[3:_HEADER])


@dataclass(frozen=True)
class DataKey:
    participant: UUID
    id: UUID
    secret: bytes = field(repr=False)

    @cached_property
    def _header(self) -> bytes:
        return _MAGIC + bytes([_FORMAT]) + self.id.bytes

    @cached_property
    def _cipher(self) -> AESGCM:
        return AESGCM(self.secret)

    def seal(self, purpose: Purpose, plain: bytes) -> bytes:
        header, nonce = self._header, os.urandom(_NONCE)
        return header + nonce + self._cipher.encrypt(nonce, plain, header + purpose.encode())

    def open(self, purpose: Purpose, sealed: bytes) -> bytes:
        if key_id_of(sealed) != self.id:
            raise BadInputError("is sealed under another key")
        header, nonce = sealed[:_HEADER], sealed[_HEADER : _HEADER + _NONCE]
        try:
            return self._cipher.decrypt(
                nonce, sealed[_HEADER + _NONCE :], header + purpose.encode()
            )
        except InvalidTag:
            raise BadInputError("was damaged or altered after it was sealed") from None
