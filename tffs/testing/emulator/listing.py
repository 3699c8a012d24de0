"""Listing objects, one page at a time, through either API."""

from __future__ import annotations

import base64
import bisect
import heapq
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field

import msgspec

from . import fields
from .blob import Blob, timestamp, view_for
from .bucket import Bucket, past
from .globs import compile_glob
from .messages import Json, Refusal, Reply, Request, escape, integer, json_reply, xml_reply
from .state import State

# Beyond this many objects, keeping each one's encoding would take too much memory.
_CACHED_BUCKET_SIZE = 250_000

_Entry = tuple[str, int, Blob | None]
"""A name, a generation and an object; or a prefix, 0 and None. The first two give the order."""


@dataclass(frozen=True, slots=True, kw_only=True)
class _Query:
    prefix: str
    delimiter: str
    limit: int | None
    token: str
    start: str
    end: str = ""
    glob: str = ""
    versions: bool = False
    markers: bool = False
    folders: bool = False


@dataclass(slots=True)
class _Page:
    items: list[Blob] = field(default_factory=list)
    prefixes: list[str] = field(default_factory=list)
    token: str | None = None

    def __len__(self) -> int:
        return len(self.items) + len(self.prefixes)


def _bounds(names: list[str], query: _Query, start: str) -> tuple[int, int]:
    end = min(query.end, past(query.prefix)) if query.end else past(query.prefix)
    first = bisect.bisect_left(names, max(query.prefix, query.start, start))
    return first, bisect.bisect_left(names, end)


def _objects(bucket: Bucket, query: _Query, start: str) -> Iterator[_Entry]:
    names, live, delimiter = bucket.names, bucket.live, query.delimiter
    if query.versions and bucket.noncurrent:
        names = sorted(live.keys() | bucket.noncurrent.keys())
    at, stop = _bounds(names, query, start)
    while at < stop:
        name, at = names[at], at + 1
        if delimiter and (cut := name.find(delimiter, len(query.prefix))) >= 0:
            prefix = name[: cut + len(delimiter)]
            yield prefix, 0, None
            at = bisect.bisect_left(names, past(prefix))
            if not (query.markers and name == prefix):
                continue
        for blob in bucket.versions(name) if query.versions else (live[name],):
            yield name, blob.generation, blob


def _folders(bucket: Bucket, query: _Query, start: str) -> Iterator[_Entry]:
    names = bucket.folder_names
    at, stop = _bounds(names, query, start)
    while at < stop:
        cut = names[at].find("/", len(query.prefix))
        if cut < 0:  # The folder being listed.
            at += 1
            continue
        prefix = names[at][: cut + 1]
        yield prefix, 0, None
        at = bisect.bisect_left(names, past(prefix))


def _entries(bucket: Bucket, query: _Query, position: tuple[str, int]) -> Iterator[_Entry]:
    entries = _objects(bucket, query, position[0])
    if query.folders:
        folders = _folders(bucket, query, position[0])
        merged = heapq.merge(entries, folders, key=lambda entry: entry[:2])
        entries = (entry for entry, _ in itertools.groupby(merged))
    if query.glob:
        pattern = compile_glob(query.glob)
        entries = (entry for entry in entries if pattern.fullmatch(entry[0]))
    return itertools.dropwhile(lambda entry: entry[:2] < position, entries)


def _position(token: str) -> tuple[str, int]:
    if not token:
        return "", 0
    try:
        raw = base64.urlsafe_b64decode(token)
        name, generation, _ = msgspec.msgpack.decode(raw, type=tuple[str, int, int])
    except (ValueError, msgspec.DecodeError) as error:
        raise Refusal(400, "The page token is not valid.") from error
    return name, generation


def _page(request: Request, bucket: Bucket, query: _Query) -> _Page:
    request.need("list")
    limit = min(query.limit or 1000, bucket.settings.page_size, 1000)
    if request.struck_by("short-page"):
        limit = min(limit, request.fault_position(1))
    elif request.struck_by("empty-page"):
        limit = 0
    entries, page = _entries(bucket, query, _position(query.token)), _Page()
    for name, _, blob in itertools.islice(entries, limit):
        if blob is None:
            page.prefixes.append(name)
        else:
            page.items.append(blob)
    if request.struck_by("repeat-token"):
        page.token = query.token
    elif following := next(entries, None):
        # The tick keeps an empty page's token from looking like a repeated one.
        raw = msgspec.msgpack.encode((*following[:2], bucket.clock.ticks()))
        page.token = base64.urlsafe_b64encode(raw).decode()
    return page


def list_json(state: State, request: Request, bucket: Bucket) -> Reply:
    asked = request.query
    query = _Query(
        prefix=asked.get("prefix", ""),
        delimiter=asked.get("delimiter", ""),
        limit=integer(asked.get("maxResults"), "maxResults"),
        token=asked.get("pageToken", ""),
        start=asked.get("startOffset", ""),
        end=asked.get("endOffset", ""),
        glob=asked.get("matchGlob", ""),
        versions=request.flag("versions"),
        markers=request.flag("includeTrailingDelimiter"),
        folders=request.flag("includeFoldersAsPrefixes"),
    )
    if query.delimiter != "/" and (query.folders or (query.glob and query.delimiter)):
        raise Refusal(400, "includeFoldersAsPrefixes and matchGlob need '/' as the delimiter.")
    page, view = _page(request, bucket, query), view_for(asked.get("fields", ""), "items")
    describe = view.encode if len(bucket.live) <= _CACHED_BUCKET_SIZE else view.resource
    members: Json = {
        "kind": "storage#objects",
        "nextPageToken": page.token,
        "prefixes": page.prefixes,
        "items": [describe(blob) for blob in page.items],
    }
    wanted = fields.requested(request) or members
    if unknown := wanted.keys() - members.keys():
        raise fields.invalid(min(unknown))
    reply = json_reply({name: value for name, value in members.items() if value and name in wanted})
    reply.work = state.network.list_entry_cost * len(page)
    return reply


def list_xml(state: State, request: Request, bucket: Bucket) -> Reply:
    asked = request.query
    after = asked.get("start-after")
    query = _Query(
        prefix=asked.get("prefix", ""),
        delimiter=asked.get("delimiter", ""),
        limit=integer(asked.get("max-keys"), "max-keys"),
        token=asked.get("continuation-token", ""),
        start=after + "\0" if after else "",
    )
    page = _page(request, bucket, query)
    elements = [
        f"<Contents><Key>{escape(blob.name)}</Key><Generation>{blob.generation}</Generation>"
        f'<LastModified>{timestamp(blob.generation)}</LastModified><ETag>"{blob.etag}"</ETag>'
        f"<Size>{blob.content.size}</Size></Contents>"
        for blob in page.items
    ]
    elements += (
        f"<CommonPrefixes><Prefix>{escape(prefix)}</Prefix></CommonPrefixes>"
        for prefix in page.prefixes
    )
    if page.token:
        elements.append(f"<NextContinuationToken>{escape(page.token)}</NextContinuationToken>")
    elements.append(f"<IsTruncated>{'true' if page.token else 'false'}</IsTruncated>")
    name = f"<Name>{bucket.name}</Name>"
    reply = xml_reply(f"<ListBucketResult>{name}{''.join(elements)}</ListBucketResult>")
    reply.work = state.network.list_entry_cost * len(page)
    return reply
