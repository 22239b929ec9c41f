"""Text files, plain or compressed, whole or in parts."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from typing import IO, Any, TextIO

import pyarrow as pa
import zstandard

from microtopics.errors import UserError
from microtopics.files import locate

Span = tuple[int, int]
"""A part of a file: the lines that start in this range of bytes, or this range of Parquet row groups."""

DAMAGE = (OSError, zlib.error, lzma.LZMAError, zstandard.ZstdError, UnicodeError, pa.ArrowException)
BOM = "\ufeff"
_UNDECODED = re.compile("[\udc80-\udcff]")
_HEAD_LENGTH = 1 << 16  # Room for a title, the header and enough rows to tell how quotes are escaped.
_BLOCK = 1 << 16  # Eight times Python's default buffer, since a read may be a request to remote storage.
_PACKED_BLOCK = 1 << 12  # Small, since a block may decompress to 30,000 times its size.


class _Zstd(io.RawIOBase):
    """Raises EOFError for a truncated file, where zstandard's own reader ends silently."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._pieces, self._rest = self._unpacked(stream), memoryview(b"")

    @staticmethod
    def _unpacked(stream: IO[bytes]) -> Iterator[bytes]:
        unpacker = zstandard.ZstdDecompressor(max_window_size=2**31)  # Reddit's dumps need this window.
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


def end_mark(name: str, size: int) -> str:
    """A hash of the bytes before `size`, by which a file that has grown is told from another of the same name."""
    system, path = locate(name)
    with system.open_input_file(path) as file:
        start = max(size - _BLOCK, 0)
        return sha256(file.read_at(size - start, start) if size <= file.size() else b"").hexdigest()[:16]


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


def head(name: str, encoding: str) -> str:
    """The file's first lines, from which its format is detected."""
    text = ""
    with open_text(name, encoding) as stream, suppress(EOFError):
        while len(text) < _HEAD_LENGTH:
            if not (line := stream.readline(_HEAD_LENGTH)):
                return text.lstrip(BOM)
            text += line
    if not text:
        raise OSError("it is cut short before its first line")
    return text.lstrip(BOM)


def _line_start(file: Any, offset: int) -> int:
    """The offset of the first line that starts at or after `offset`."""
    if offset == 0:
        return 0
    for position in range(offset - 1, file.size(), _BLOCK):
        if (found := file.read_at(_BLOCK, position).find(b"\n")) >= 0:
            return int(position + found + 1)
    return int(file.size())


def lines(stream: TextIO, limit: int) -> Iterator[str]:
    """The stream's lines. One that is longer than `limit` is cut to `limit + 1` characters."""
    while line := stream.readline(limit + 1):
        rest = line
        while len(rest) > limit and not rest.endswith("\n"):
            rest = stream.readline(limit + 1)
        yield line.lstrip(BOM) if len(line) <= limit else line


def is_decoded(text: str) -> bool:
    return text.isascii() or not _UNDECODED.search(text)


def require_decoded(text: str, encoding: str) -> None:
    if not is_decoded(text):
        raise UserError(
            f"the text is not valid {encoding.upper()}. Name its encoding with --encoding "
            "(such as cp1252, utf-16 or gb18030), or save it as UTF-8."
        )
