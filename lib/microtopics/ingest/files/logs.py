"""Text files that grow at their end, and are read on from the first record that was not yet finished."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from hashlib import sha256
from itertools import islice
from typing import NamedTuple

import pyarrow as pa

from microtopics.files import locate
from microtopics.ingest.files import csv_files, parser, streams
from microtopics.ingest.files.streams import Span
from microtopics.ingest.records import LAST_LINE
from microtopics.ingest.settings import InputSettings
from microtopics.ingest.source import Source

_BLOCK = 1 << 18
_MOST_BLOCKS = 128  # Hashing these 32 MB of a file takes some 0.1 s. All files together get twice as many.
_SPLIT_BYTES = 16 << 20  # A shorter tail is read by one task.


class Tail(NamedTuple):
    """Where the reading of a file starts."""

    offset: int = 0
    lines: int = 0
    """The number of lines before it."""


@dataclass(frozen=True)
class Place:
    """How a file was left."""

    size: int
    blocks: int
    mark: str
    """A hash of so many blocks, spread evenly over `size`."""
    tail: tuple[int, int] = (0, 0)
    """Where its last reading started."""


def is_log(file: Source, settings: InputSettings) -> bool:
    """Whether a line of it can be read without those before."""
    is_by_line = file.container in ("jsonl", "csv", "lines") and "\n".encode(file.decoding(settings).encoding) == b"\n"
    return is_by_line and streams.unpacker(streams.first_bytes(file.name)) is None


def place_of(file: Source, tail: Tail | None, files: int) -> Place:
    """`files` is the number of sources that this run reads."""
    blocks = max(1, min(_MOST_BLOCKS, 2 * _MOST_BLOCKS // files))
    return Place(file.size, blocks, _mark(file.name, file.size, blocks), tail or Tail())


def tail_of(file: Source, left: Place, settings: InputSettings) -> Tail | None:
    """None unless the file has only grown."""
    if file.size <= left.size or left.mark != _mark(file.name, left.size, left.blocks):
        return None
    known = Tail(*left.tail)
    end = _end_of_lines(file.name, left.size)
    if file.layout and (line := _unfinished_line(file.name, file.layout, known, end, settings)):
        end = known.offset + _length_of_lines(file.name, known.offset, line - 1)
    tail = Tail(end, known.lines + _count_lines(file.name, known.offset, end))
    is_below_header = tail.lines >= (file.layout.header_line if file.layout else 1)
    return tail if is_below_header and _end_of_lines(file.name, end) == end else None


def as_planned(file: Source, tail: Tail) -> Source:
    """With the parts into which its tail can be split."""
    length = file.size - tail.offset
    return replace(file, parts=length if file.parts > 1 and length > _SPLIT_BYTES else 1) if tail.offset else file


def records_in(file: Source, settings: InputSettings, span: Span | None, tail: Tail) -> Iterator[pa.RecordBatch]:
    """As the parser's, for a `span` of the tail. A log is read only to its listed size, where the next run goes on."""
    if not (tail.offset or is_log(file, settings)):
        yield from parser.records_in(file, settings, span)
        return
    start, end = span or (0, file.size - tail.offset)
    if tail.offset and file.layout:
        file = replace(file, layout=replace(file.layout, header_line=0))
    for batch in parser.records_in(file, settings, (tail.offset + start, tail.offset + end)):
        yield _renumbered(batch, file, tail) if tail.offset and not span else batch


def _renumbered(batch: pa.RecordBatch, file: Source, tail: Tail) -> pa.RecordBatch:
    def in_file(place: str) -> str:
        if place == LAST_LINE:
            return f"line {tail.lines + _count_lines(file.name, tail.offset, file.size) + 1}"
        return re.sub(r"^line (\d+)( after byte \d+)?", lambda line: f"line {tail.lines + int(line[1])}", place)

    places = pa.array([place and in_file(place) for place in batch["record"].to_pylist()], pa.string())
    return batch.set_column(batch.schema.get_field_index("record"), "record", places)


def _unfinished_line(name: str, layout: csv_files.Layout, known: Tail, end: int, settings: InputSettings) -> int | None:
    """The line, counted from `known`, of the first row whose quotes may go on after `end`."""
    layout, limit = replace(layout, header_line=0) if known.offset else layout, settings.max_record_length
    last = None
    with streams.open_text(name, settings.encoding, (known.offset, end)) as stream:
        for row in csv_files.rows_in(streams.lines(stream, limit), layout, limit):
            if row.is_in_quotes:
                break
            last = row
    return last.line if last and last.fault else None


def _mark(name: str, size: int, blocks: int) -> str:
    system, path = locate(name)
    hashed, step = sha256(), max(_BLOCK, -(-size // blocks))
    with system.open_input_file(path) as file:
        for end in range(size, 0, -step):
            hashed.update(file.read_at(min(_BLOCK, end), max(end - _BLOCK, 0)))
    return hashed.hexdigest()[:16]


def _end_of_lines(name: str, size: int) -> int:
    """The offset after the last newline before `size`."""
    system, path = locate(name)
    with system.open_input_file(path) as file:
        for end in range(size, 0, -_BLOCK):
            start = max(end - _BLOCK, 0)
            if (found := file.read_at(end - start, start).rfind(b"\n")) >= 0:
                return int(start + found + 1)
    return 0


def _count_lines(name: str, start: int, end: int) -> int:
    """Those that end in this range. As for the parser, a carriage return ends one too."""
    system, path = locate(name)
    count, before = 0, b""
    with system.open_input_file(path) as file:
        stream = file.get_stream(start, end - start)
        while block := stream.read(_BLOCK):
            count += block.count(b"\n") - (before + block[:1] == b"\r\n")
            if b"\r" in block:
                count += block.count(b"\r") - block.count(b"\r\n")
            before = block[-1:]
    return count


def _length_of_lines(name: str, start: int, count: int) -> int:
    system, path = locate(name)
    with system.open_input_file(path) as file:
        stream = io.BufferedReader(file.get_stream(start, file.size() - start), _BLOCK)
        return sum(map(len, islice(io.TextIOWrapper(stream, "latin-1", newline=""), count)))
