"""A file of all that passed over one connection to the game.

It is gzipped. After a line with the format come the requests and responses in the order in which they passed,
each as a byte that says which it is, four bytes of length, and the protobuf message.
"""

import gzip
import struct
import zlib
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from google.protobuf.message import DecodeError
from s2clientprotocol import sc2api_pb2 as sc_pb

from simdeck.errors import ConfigError
from simdeck.stored import MIB, Format, claim

MAX_MESSAGE_BYTES = 64 * MIB
_FORMAT = Format("a recorded exchange")
_HEADER = struct.Struct("<?I")  # Whether it is a response, and its length.


class ExchangeWriter:
    """Records one connection in a new file of a folder. Each message is complete on disk as it passes."""

    def __init__(self, folder: Path) -> None:
        try:
            self.path = claim(folder / f"exchange_{number}.gz" for number in count(1))
        except OSError as error:
            raise ConfigError(f"cannot record an exchange in {folder}: {error.strerror}") from None
        self._append(b'{"format": %d}\n' % _FORMAT.number)

    def request(self, message: bytes) -> None:
        request = sc_pb.Request.FromString(message)
        # Maps and replays are large, and not always the user's to pass on.
        for body in (
            request.create_game.local_map,
            request.save_map,
            request.start_replay,
            request.replay_info,
        ):
            for field, _ in body.ListFields():
                if field.name in ("map_data", "replay_data"):
                    setattr(body, field.name, b"")
        self._add(request.SerializeToString(), is_response=False)

    def response(self, message: bytes) -> None:
        self._add(message, is_response=True)

    def _add(self, message: bytes, is_response: bool) -> None:
        self._append(_HEADER.pack(is_response, len(message)) + message)

    def _append(self, data: bytes) -> None:
        with gzip.open(self.path, "ab", compresslevel=1) as file:
            file.write(data)


def read_exchange(path: Path) -> Iterator[sc_pb.Request | sc_pb.Response]:
    """The recorded messages, one at a time. Raises `ConfigError` if the file is not such a recording."""
    try:
        with gzip.open(path) as file:
            _FORMAT.parse(file.readline(1024), path, dict)
            while header := file.read(_HEADER.size):
                is_response, length = _HEADER.unpack(header)
                if length > MAX_MESSAGE_BYTES:
                    raise ConfigError(
                        f"{path}: a message is over the limit of {MAX_MESSAGE_BYTES // MIB} MiB"
                    )
                yield (sc_pb.Response if is_response else sc_pb.Request).FromString(file.read(length))
    except (OSError, EOFError, zlib.error, struct.error, DecodeError) as error:
        raise ConfigError(f"{path} is not {_FORMAT.kind}: {error}") from None
