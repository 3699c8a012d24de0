"""The JSON API's uploads: media, multipart and resumable."""

from __future__ import annotations

import re
import secrets

from . import mime, rules
from .bucket import Bucket
from .content import Content, Pieces, concatenate, window
from .messages import Json, Refusal, Reply, Request, parse_json
from .objects import describe
from .state import State, Upload, Write, refuse_zonal, remember

_QUANTUM = 256 << 10
_CONTENT_RANGE = re.compile(r"bytes (?:\*|(\d+)-(-1|\d+|\*))/(\d+|\*)")


def start(state: State, request: Request, bucket: Bucket) -> Reply:
    request.need("create")
    refuse_zonal(bucket)
    kind, headers = request.query.get("uploadType", "media"), request.headers
    if kind == "resumable":
        write = _plan(request, bucket, request.json(), headers.get("x-upload-content-type"))
        return _open(state, write)
    data: Pieces
    if kind == "multipart":
        parts = mime.split_parts(request)
        if len(parts) != 2:
            raise Refusal(400, "A multipart upload needs one part of metadata and one of media.")
        described, headers, data = parse_json(bytes(parts[0][1])), parts[1][0], [parts[1][1]]
    elif kind == "media":
        described, data = {}, request.body
    else:
        raise Refusal(400, f"Invalid uploadType: {kind!r}")
    write = _plan(request, bucket, described, headers.get("content-type"))
    return describe(request, state.commit(write, Content.of(data)))


def _plan(request: Request, bucket: Bucket, described: Json, content_type: str | None) -> Write:
    query = request.query
    name = query.get("name") or described.get("name")
    if not isinstance(name, str):
        raise Refusal(400, "Required parameter: name", reason="required")
    implied = {
        "contentType": content_type,
        "contentEncoding": query.get("contentEncoding"),
        "kmsKeyName": query.get("kmsKeyName"),
    }
    attributes = rules.new_attributes(
        implied | rules.writable(described), rules.supplied_key(request)
    )
    claims = {key: described[key] for key in ("crc32c", "md5Hash") if described.get(key)}
    claims |= rules.claimed_hashes(request.headers)
    return Write(request, bucket, name, attributes, rules.Conditions.parse(query), claims)


def _open(state: State, write: Write) -> Reply:
    write.check()
    upload_id = secrets.token_hex(16)
    state.resumable[upload_id] = Upload(write)
    path = f"/upload/storage/v1/b/{write.bucket.name}/o?uploadType=resumable&upload_id={upload_id}"
    return Reply(200, {"Location": state.url + path, "X-GUploader-UploadID": upload_id})


def resume(state: State, request: Request) -> Reply:
    """Take a chunk, a status query or a cancellation. The URL is the only credential needed."""
    upload_id = request.query["upload_id"]
    if upload_id in state.ended_uploads:
        return state.ended_uploads[upload_id]
    upload = state.resumable.get(upload_id)
    if upload is None:
        raise Refusal(404, "No such upload.")
    if request.method == "DELETE":
        outcome = Refusal(499, "The upload was cancelled.").reply()
    elif _take_chunk(request, upload):
        outcome = _finish(state, request, upload)
    else:
        return _incomplete(request, upload.size)
    del state.resumable[upload_id]
    remember(state.ended_uploads, upload_id, outcome)
    return outcome


def _extent(request: Request, held: int) -> tuple[int, int | None]:
    """Where the chunk starts, and the size of the whole object if the client gave it."""
    header = request.headers.get("content-range")
    if header is None:
        return 0, request.size
    extent = _CONTENT_RANGE.fullmatch(header)
    if extent is None:
        raise Refusal(400, f"Failed to parse Content-Range header: {header!r}")
    first = held if extent[1] is None else int(extent[1])
    if extent[2] == "*":
        return first, first + request.size
    if request.size != (0 if extent[2] is None else int(extent[2]) + 1 - first):
        raise Refusal(400, f"The body has {request.size} bytes, but Content-Range is {header!r}.")
    return first, None if extent[3] == "*" else int(extent[3])


def _take_chunk(request: Request, upload: Upload) -> bool:
    """Keep what can be kept of a chunk. True if the object is now whole."""
    held = upload.size
    first, total = _extent(request, held)
    if first > held:
        raise Refusal(503, f"The chunk starts at byte {first}, but only {held} are persisted.")
    end = first + request.size
    if total is not None and total < max(held, end):
        raise Refusal(400, f"The total of {total} bytes is less than what was uploaded.")
    if request.struck_by("keep-less") or request.struck_by("cut-request"):
        end = first + min(request.fault_position(_QUANTUM), request.size - 1)
    if end != total:
        end -= end % _QUANTUM
    if end > held:
        upload.keep(held, Content.of(window(request.body, held - first, end - first)))
    return max(held, end) == total


def _finish(state: State, request: Request, upload: Upload) -> Reply:
    write = upload.write
    write.claims |= rules.claimed_hashes(request.headers)
    try:
        blob = state.commit(write, concatenate(upload.parts.values()))
    except Refusal as refusal:
        if refusal.status == 429:  # The one failure after which the upload may be tried again.
            raise
        return refusal.reply()
    return describe(write.request, blob)


def _incomplete(request: Request, held: int) -> Reply:
    headers = {"Range": f"bytes=0-{held - 1}"} if held else {}
    if request.headers.get("x-guploader-no-308") == "yes":
        return Reply(200, headers | {"X-Http-Status-Code-Override": "308"})
    return Reply(308, headers)
