"""Text files, plain or compressed, whole or in parts."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any, TextIO

import zstandard

from microtopics.errors import UserError
from microtopics.files import locate

Span = tuple[int, int]
"""A part of a file: the lines that start in this range of bytes, or this range of Parquet row groups."""

DAMAGE = (OSError, zlib.error, lzma.LZMAError, zstandard.ZstdError, UnicodeError)
BOM = "\ufeff"
_UNDECODED = re.compile("[\udc80-\udcff]")
_BLOCK = 1 << 16
_PACKED_BLOCK = 1 << 12  # small, since it may unpack to 30,000 times its size


class _Zstd(io.RawIOBase):
    """zstandard's own reader ends without a word where a file is cut short."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._pieces, self._rest = self._unpacked(stream), memoryview(b"")

    @staticmethod
    def _unpacked(stream: IO[bytes]) -> Iterator[bytes]:
        unpacker = zstandard.ZstdDecompressor(max_window_size=2**31)  # as Reddit's dumps are packed
        frame, packed = None, b""
        while packed := packed or stream.read(_PACKED_BLOCK):
            frame = frame or unpacker.decompressobj()
            yield frame.decompress(packed)
            frame, packed = (None, frame.unused_data) if frame.eof else (frame, b"")
        if frame:
            raise EOFError

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(filter(None, self._pieces), b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size


_UNPACKERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P\x90)": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": lambda stream: io.BufferedReader(_Zstd(stream), _BLOCK),
}


def first_bytes(name: str) -> bytes:
    system, path = locate(name)
    with system.open_input_file(path) as file:
        return bytes(file.read(16))


def unpacker(start: bytes) -> Callable[[IO[bytes]], Any] | None:
    return next((unpack for magic, unpack in _UNPACKERS.items() if re.match(magic, start)), None)


@contextmanager
def open_text(name: str, encoding: str, span: Span | None = None) -> Iterator[TextIO]:
    """Bytes that do not decode are kept, for `require_decoded` to name the record that has them."""
    system, path = locate(name)
    with system.open_input_file(path) as file:
        unpack = unpacker(file.read(16))
        start, end = (_line_start(file, offset) for offset in span) if span else (0, file.size())
        stream = io.BufferedReader(file.get_stream(start, end - start), _BLOCK)
        yield io.TextIOWrapper(unpack(stream) if unpack else stream, encoding, "surrogateescape")


def _line_start(file: Any, offset: int) -> int:
    """Where the first line that starts at or after `offset` does."""
    if offset == 0:
        return 0
    for position in range(offset - 1, file.size(), _BLOCK):
        if (found := file.read_at(_BLOCK, position).find(b"\n")) >= 0:
            return int(position + found + 1)
    return int(file.size())


def lines(stream: TextIO, limit: int) -> Iterator[str]:
    """Of a line that is longer than `limit`, only enough to show it."""
    while line := stream.readline(limit + 1):
        rest = line
        while len(rest) > limit and not rest.endswith("\n"):
            rest = stream.readline(limit + 1)
        yield line.lstrip(BOM) if len(line) <= limit else line


def require_decoded(text: str, encoding: str) -> None:
    if not text.isascii() and _UNDECODED.search(text):
        raise UserError(
            f"the text is not valid {encoding.upper()}. Name its encoding with --encoding "
            "(such as cp1252, utf-16 or gb18030), or save it as UTF-8."
        )
