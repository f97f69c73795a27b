"""Intel HEX, as avr-objcopy and programmers write it."""

from pathlib import Path

from ..errors import AvrleakError

_DATA, _END, _SEGMENT, _START_SEGMENT, _LINEAR, _START_LINEAR = range(6)
_PAYLOAD_SIZES = {_END: 0, _SEGMENT: 2, _START_SEGMENT: 4, _LINEAR: 2, _START_LINEAR: 4}


def parse_intel_hex(path: Path, text: str) -> list[tuple[int, bytes, str]]:
    """The data records: address, bytes and the place in the file."""
    chunks = []
    base = 0
    ended = False
    number = 0
    for number, raw_line in enumerate(text.split("\n"), 1):
        line = raw_line.strip().strip("\x1a")  # DOS tools end a file with Ctrl-Z
        if not line:
            continue
        place = f"{path}:{number}"
        if ended:
            raise AvrleakError(f"{place}: a record after the end-of-file record")
        kind, offset, payload = _record(line, place)
        if kind == _DATA:
            chunks.append((base + offset, payload, place))
        elif kind in (_SEGMENT, _LINEAR):
            base = int.from_bytes(payload, "big") << (4 if kind == _SEGMENT else 16)
        ended = kind == _END
    if not ended:
        raise AvrleakError(f"{path}:{number}: truncated: no end-of-file record (:00000001FF)")
    return chunks


def _record(line: str, place: str) -> tuple[int, int, bytes]:
    if not line.startswith(":"):
        raise AvrleakError(f"{place}: an Intel HEX record starts with a colon")
    try:
        record = bytes.fromhex(line[1:])
    except ValueError:
        raise AvrleakError(f"{place}: the record is not pairs of hex digits") from None
    if len(record) < 5 or len(record) != record[0] + 5:
        raise AvrleakError(f"{place}: the record's length does not match its byte count")
    if sum(record) % 256:
        right = -sum(record[:-1]) % 256
        raise AvrleakError(f"{place}: the checksum is {record[-1]:02X}; the bytes give {right:02X}")
    kind, payload = record[3], record[4:-1]
    if kind != _DATA and _PAYLOAD_SIZES.get(kind) != len(payload):
        raise AvrleakError(f"{place}: no record of type {kind:02X} has {len(payload)} bytes")
    return kind, int.from_bytes(record[1:3], "big"), payload
