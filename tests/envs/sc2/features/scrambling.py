"""The other ways in which protobuf allows one message to be written."""

import struct

VARINT, FIXED64, LENGTH, GROUP_START, GROUP_END, FIXED32 = range(6)


def varint(number, spare_bytes=0):
    number %= 2**64
    groups = [number >> shift & 0x7F for shift in range(0, max(number.bit_length(), 1), 7)]
    groups = (groups + [0] * spare_bytes)[:10]
    return bytes([group | 0x80 for group in groups[:-1]] + groups[-1:])


def key(number, wire_type):
    return varint(number << 3 | wire_type)


def delimited(number, content):
    return key(number, LENGTH) + varint(len(content)) + content


def _unknown_field(rng, nested=True):
    number = rng.choice([46, 100, 3000, 2**29 - 1])
    group = (
        key(number, GROUP_START) + (_unknown_field(rng, False) if nested else b"") + key(number, GROUP_END)
    )
    return rng.choice(
        [
            key(number, VARINT) + varint(rng.getrandbits(64)),
            key(number, FIXED32) + rng.randbytes(4),
            key(rng.randint(1, 45), FIXED64) + rng.randbytes(8),  # a known number, but never of this type
            delimited(number, rng.randbytes(rng.randrange(200))),
            group,
        ]
    )


def _scalar(rng, field, value):
    if field.type == field.TYPE_FLOAT:
        return key(field.number, FIXED32) + struct.pack("<f", value)
    if field.type == field.TYPE_BYTES:
        return delimited(field.number, value)
    return key(field.number, VARINT) + varint(value, rng.choice([0, 0, 0, 2]))


def _pieces(rng, field, value):
    """The field's bytes, in pieces that must stay in order."""
    repeated = hasattr(value, "append")
    if field.message_type is not None:
        if repeated:
            return [delimited(field.number, b"".join(_fields(rng, item))) for item in value]
        parts = _fields(rng, value)
        cut = rng.randint(0, len(parts))
        halves = [parts[:cut], parts[cut:]] if rng.random() < 0.3 else [parts]  # Halves are merged.
        return [delimited(field.number, b"".join(half)) for half in halves]
    if repeated:
        cut = rng.choice([0, len(value), rng.randint(0, len(value))])
        packed = delimited(field.number, b"".join(map(varint, value[:cut])))
        return [packed, *(_scalar(rng, field, item) for item in value[cut:])]
    pieces = [_scalar(rng, field, value)]
    if rng.random() < 0.1:  # The last value counts, unless it is one that the enum lacks.
        pieces.insert(0, _scalar(rng, field, b"old" if field.type == field.TYPE_BYTES else 1))
        if field.enum_type is not None:
            pieces.append(_scalar(rng, field, rng.choice([250, 9999, -1])))
    return pieces


def _fields(rng, message):
    queues = [_pieces(rng, field, value)[::-1] for field, value in message.ListFields()]
    if rng.random() < 0.2:
        queues.append([_unknown_field(rng)])
    turns = [queue for queue in queues for _ in queue]
    rng.shuffle(turns)
    return [queue.pop() for queue in turns]


def scrambled(rng, message):
    """Fields out of order, split, overwritten and mixed with unknown ones; repeats packed or not."""
    return b"".join(_fields(rng, message))
