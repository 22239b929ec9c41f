"""Finds the posts inside JSON documents: in a nested list, under their ids, or column by column."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import islice
from typing import Any, NamedTuple

from microtopics.errors import UserError
from microtopics.ingest.choice.candidates import PROSE
from microtopics.ingest.choice.names import names_text, tags_of
from microtopics.ingest.columns import find_path
from microtopics.ingest.nesting import Path, columns_of, dotted, sample_of, value_at
from microtopics.ingest.records import Json

# Steps of a path that are no keys: to every value of an object, and from an object of columns to its rows.
_VALUES, _ROWS = "*", "**"
_REPLIES = ("replies", "children", "comments", "answers", "responses")
_DEEPEST, _MOST_OBJECTS, _MOST_PLACES = 6, 100, 200  # These bound the search in a document that holds something else.


class Item(NamedTuple):
    value: Any
    parent: Json | None = None
    """The post among whose replies it is."""


class _Place(NamedTuple):
    path: Path
    objects: list[Json]


def find_lists(source: str, documents: list[Any], text: str | None) -> tuple[Path, ...]:
    """The paths to the posts, or none if the outer objects are the posts. `text` is what the user calls their text."""
    outer = _Place((), [item for item in _spread(documents) if isinstance(item, dict)])
    places = list(islice(_places(outer), _MOST_PLACES))
    if text:
        named = [place for place in (*places, outer) if find_path(_sample(place), text, [place.path])]
        return () if not named or find_path(_own_columns(outer), text) else _outermost(source, named)
    inner = [place for place in places if _has_text(place) and (_has_details(place) or not _has_text(outer))]
    is_single = len(outer.objects) == 1
    if is_single and _is_post(outer):
        lists = [place for place in inner if len(place.objects) > 1]
        if not _has_details(outer):  # It is only an envelope with a message.
            return _outermost(source, lists)
        if rivals := [place for place in lists if not _are_replies(place, outer.objects[0])]:
            raise _two_places(source, outer, rivals[0])
        return ()
    if not is_single and _has_prose(outer) and (_has_text(outer) or not inner):
        return ()
    if inner or any(map(names_text, columns_of(outer.objects).keys() - {place.path[0] for place in places})):
        return _outermost(source, inner)
    # No name says which is the text, so the values must.
    worded = [place for place in places if len(place.objects) > 1 and _has_prose(place)]
    return _outermost(source, worded or ([] if _has_prose(outer) or _has_text(outer) else places[:1]))


def items_in(document: Any, lists: Sequence[Path], text: Path) -> list[Item]:
    """The posts at these paths, with their nested replies. A document that has none of the paths is itself an item."""
    if not lists and isinstance(document, dict) and document.keys().isdisjoint(_REPLIES):  # most lines of most files
        return [Item(document)]
    items: list[Item] = []
    for value in _spread(document):
        paths = [path for path in lists if isinstance(value, dict) and (path[0] in value or path[0][0] == _VALUES)]
        for post in (found for path in paths or [()] for found in _at(value, path)):
            items += _with_replies(post, None, text)
    return items


def _with_replies(post: Any, parent: Json | None, text: Path) -> Iterator[Item]:
    yield Item(post, parent)
    for key in _REPLIES if isinstance(post, dict) else ():
        below = post.get(key) or []
        for part in _spread(list(below.values()) if isinstance(below, dict) else below):
            if isinstance(part, dict) and (reply := _shaped_like(post, part, text)):
                yield from _with_replies(_inheriting(reply, post), post, text)


def _are_replies(place: _Place, post: Json) -> bool:
    return place.path[0] in _REPLIES and any(_shaped_like(post, reply, ()) for reply in place.objects)


def _shaped_like(post: Json, reply: Json, text: Path) -> Json | None:
    """None unless it has a text where the post has one. A first post may lie deeper than its replies, as on YouTube."""
    if any(names_text(name) and name in post and name not in _REPLIES for name in reply):
        return reply
    for depth in range(len(text)):
        if isinstance(value_at(reply, text[depth:]), str):
            return reduce(lambda inner, key: {key: inner}, reversed(text[:depth]), reply)
    return None


def _spread(value: Any) -> Iterator[Any]:
    if isinstance(value, list):
        for part in value:
            yield from _spread(part)
    else:
        yield value


def _at(value: Any, path: Path) -> Iterator[Any]:
    if not path:
        yield value
    elif isinstance(value, dict):
        step = path[0]
        inner = _rows(value) if step == _ROWS else list(value.values()) if step == _VALUES else value.get(step)
        for part in _spread(inner or []):
            yield from _at(_inheriting(part, value), path[1:])


def _inheriting(inner: Any, outer: Json) -> Any:
    """What lies inside something private is private."""
    visibility = outer.get("visibility")
    return {"visibility": visibility} | inner if isinstance(visibility, str) and isinstance(inner, dict) else inner


def _rows(table: Json) -> list[Json]:
    """Empty unless the object holds columns of one length, or `columns` and `data`."""
    names, rows, columns = table.get("columns"), table.get("data"), list(table.values())
    if isinstance(names, list) and isinstance(rows, list) and all(isinstance(row, list) for row in rows):
        return [dict(zip(map(str, names), row, strict=False)) for row in rows]
    if all(isinstance(column, dict) and column.keys() == columns[0].keys() for column in columns):
        columns = [[column[key] for key in columns[0]] for column in columns]
    if not all(isinstance(column, list) and len(column) == len(columns[0]) for column in columns):
        return []
    has_text = any(
        names_text(name) and isinstance(column[0], str) for name, column in zip(table, columns, strict=True) if column
    )
    return [dict(zip(table, row, strict=True)) for row in zip(*columns, strict=True)] if has_text else []


def _places(place: _Place) -> Iterator[_Place]:
    """Every list of objects inside these objects."""
    objects = place.objects[:_MOST_OBJECTS]
    if len(objects) == 1 and _rows(objects[0]):
        steps = {_ROWS: True}
    elif _has_data_for_keys(objects):
        steps = {_VALUES: True}
    else:
        steps = {key: any(isinstance(cell, list) for cell in cells) for key, cells in columns_of(objects).items()}
    for step, is_list in steps.items() if len(place.path) < _DEEPEST else ():
        found = (inner for item in objects for inner in _at(item, (step,)) if isinstance(inner, dict))
        below = _Place((*place.path, step), list(islice(found, _MOST_OBJECTS)))
        if below.objects:
            yield from [below] * is_list
            yield from _places(below)


def _has_data_for_keys(objects: list[Json]) -> bool:
    """As where posts lie under their ids or their days."""
    keys = [key for item in objects for key in item]
    are_containers = all(isinstance(value, dict | list) for item in objects for value in item.values())
    return are_containers and len(set(keys)) == len(keys) > 0 and all(any(map(str.isdigit, key)) for key in keys)


def _sample(place: _Place) -> dict[Path, list[Any]]:
    return sample_of(columns_of(place.objects[:_MOST_OBJECTS]))


def _own_columns(place: _Place) -> list[Path]:
    return [path for path, cells in _sample(place).items() if any(isinstance(cell, str) for cell in cells)]


def _texts(place: _Place, depth: int = _DEEPEST) -> list[str]:
    named = (cells for path, cells in _sample(place).items() if names_text(path[-1]) and len(path) <= depth)
    return [str(cell) for cells in named for cell in cells if isinstance(cell, str) or _is_tokens(cell, place)]


def _is_tokens(cell: object, place: _Place) -> bool:
    return len(place.objects) > 1 and isinstance(cell, list) and bool(cell) and isinstance(cell[0], str)


def _has_text(place: _Place) -> bool:
    return bool(_texts(place))


def _is_post(outer: _Place) -> bool:
    return bool(_texts(outer, depth=1))


def _has_prose(place: _Place) -> bool:
    """An envelope may have a `message` too, such as "ok", and a list of links may have only titles."""
    cells = _texts(place) or [cell for item in place.objects for cell in item.values() if isinstance(cell, str)]
    return any(map(PROSE.search, cells))


def _has_details(place: _Place) -> bool:
    """Whether it has an id, an author or a time, which a piece of a post's text or an envelope has not."""
    paths = [path for path in _sample(place) if len(path) == 1 or place.path]
    tags = {tag for path in paths for tag in tags_of(path[-1]) if tag in ("id", "person", "time", "created")}
    return bool(tags) and (bool(place.path) or _has_prose(place))


def _outermost(source: str, places: list[_Place]) -> tuple[Path, ...]:
    """Several lists are read together if their objects have mostly the same keys."""
    paths = [place.path for place in places]
    places = [place for place in places if not any(place.path[:at] in paths for at in range(1, len(place.path)))]
    places = [place for place in places if _has_details(place) and _has_prose(place)] or places
    for other in places[1:]:
        one, two = (set(columns_of(place.objects)) for place in (places[0], other))
        if 2 * len(one & two) <= len(one | two) or {*filter(names_text, one)} != {*filter(names_text, two)}:
            raise _two_places(source, places[0], other)
    return tuple(place.path for place in places if place.path)


def _two_places(source: str, *places: _Place) -> UserError:
    def text_of(place: _Place) -> str:
        paths = sorted(_own_columns(place), key=lambda path: not names_text(path[-1]))
        return dotted(place.path + (paths[0] if paths else ("text",)))

    one, other = map(text_of, places)
    return UserError(
        f"{source} has posts in two places, whose texts are {one!r} and {other!r}. "
        "Name the right one with --set input.columns.text=NAME."
    )
