"""The JSON API's calls on existing objects: get, patch, delete, compose, copy and move."""

from __future__ import annotations

import msgspec

from . import fields, rules
from .blob import Blob, view_for
from .bucket import Bucket
from .content import concatenate
from .downloads import download
from .messages import Json, Refusal, Reply, Request, integer, json_reply
from .rules import Conditions
from .state import State, Write, check_deletable, find, refuse_zonal

_MAX_COMPOSE_SOURCES = 32


def describe(request: Request, blob: Blob) -> Reply:
    """An object's resource, with the hashes of an encrypted one only for a caller with its key."""
    view = view_for(request.query.get("fields", ""))
    if blob.key_sha256 and (key := rules.supplied_key(request)):
        rules.check_key(blob.key_sha256, key)
        return json_reply(view.resource(blob, unlocked=True))
    return json_reply(view.encode(blob))


def _addressed(request: Request, bucket: Bucket, name: str) -> Blob:
    blob = find(request, bucket, name, integer(request.query.get("generation"), "generation"))
    Conditions.parse(request.query).check(blob, reading=request.method == "GET")
    return blob


def get(state: State, request: Request, bucket: Bucket, name: str) -> Reply:
    request.need("get")
    blob = _addressed(request, bucket, name)
    if request.query.get("alt") == "media":
        return download(request, bucket, blob)
    return describe(request, blob)


def patch(state: State, request: Request, bucket: Bucket, name: str) -> Reply:
    request.need("update")
    blob, change = _addressed(request, bucket, name), request.json()
    state.throttle(blob)
    if isinstance(change.get("metadata"), dict):
        change["metadata"] = blob.attributes.get("metadata", {}) | change["metadata"]
    # Only a rewrite changes how an object is stored.
    names = ("componentCount", "customerEncryption", "kmsKeyName", "storageClass")
    fixed = {name: blob.attributes[name] for name in names if name in blob.attributes}
    blob.attributes = rules.writable(blob.attributes | change | {"kmsKeyName": None}) | fixed
    blob.metageneration += 1
    blob.patched, blob.encoded = state.clock.ticks(), None
    return describe(request, blob)


def delete(state: State, request: Request, bucket: Bucket, name: str) -> Reply:
    request.need("delete")
    blob = _addressed(request, bucket, name)
    check_deletable(request, blob)
    bucket.remove(blob, keep_version="generation" not in request.query)
    return Reply(204)


class _ComposeSource(msgspec.Struct, rename="camel"):
    name: str
    generation: int | str | None = None
    object_preconditions: Json | None = None


class _Compose(msgspec.Struct, rename="camel"):
    source_objects: list[_ComposeSource]
    destination: Json | None = None
    delete_source_objects: bool = False


def compose(state: State, request: Request, bucket: Bucket, name: str) -> Reply:
    request.need("get", "create")
    refuse_zonal(bucket)
    order, key = msgspec.convert(request.json(), _Compose), rules.supplied_key(request)
    if not 1 <= len(order.source_objects) <= _MAX_COMPOSE_SOURCES:
        raise Refusal(400, f"A compose takes 1 to {_MAX_COMPOSE_SOURCES} source objects.")
    sources = []
    for source in order.source_objects:
        blob = find(request, bucket, source.name, integer(source.generation, "generation"))
        Conditions.parse(source.object_preconditions or {}).check(blob)
        rules.check_key(blob.key_sha256, key)
        if order.delete_source_objects:
            check_deletable(request, blob)
        sources.append(blob)
    described = {"kmsKeyName": request.query.get("kmsKeyName"), **(order.destination or {})}
    attributes = rules.new_attributes(described, key)
    attributes["componentCount"] = sum(s.attributes.get("componentCount", 1) for s in sources)
    claims = {"crc32c": described.get("crc32c")}
    write = Write(request, bucket, name, attributes, Conditions.parse(request.query), claims)
    result = state.commit(write, concatenate(source.content for source in sources), md5=False)
    if order.delete_source_objects:
        for blob in sources:
            if bucket.find(blob.name, blob.generation):
                bucket.remove(blob, keep_version=False)
    return describe(request, result)


def _source(request: Request, bucket: Bucket, name: str) -> Blob:
    request.need("get")
    generation = integer(request.query.get("sourceGeneration"), "sourceGeneration")
    blob = find(request, bucket, name, generation)
    Conditions.parse(request.query, "ifSource").check(blob)
    return blob


def copied_attributes(request: Request, source: Blob, described: Json, kms: str | None) -> Json:
    """A copy takes all of its metadata from the request or, if that has none, from the source."""
    rules.check_key(source.key_sha256, rules.supplied_key(request, rules.SOURCE_KEY))
    if not rules.writable(described):
        reset = dict.fromkeys(("storageClass", "kmsKeyName", "temporaryHold", "eventBasedHold"))
        described = source.attributes | reset
    if kms:
        described = described | {"kmsKeyName": kms}
    attributes = rules.new_attributes(described, rules.supplied_key(request))
    if "componentCount" in source.attributes:
        attributes["componentCount"] = source.attributes["componentCount"]
    return attributes


def _plan_copy(
    state: State, request: Request, bucket: Bucket, name: str, to_bucket: str, to_name: str
) -> tuple[Blob, Write]:
    target = state.bucket(to_bucket, request)
    refuse_zonal(bucket)
    refuse_zonal(target)
    source, kms = _source(request, bucket, name), request.query.get("destinationKmsKeyName")
    attributes = copied_attributes(request, source, request.json(), kms)
    return source, Write(request, target, to_name, attributes, Conditions.parse(request.query))


def copy(state: State, request: Request, bucket: Bucket, *names: str) -> Reply:
    source, write = _plan_copy(state, request, bucket, *names)
    return describe(request, state.commit(write, source.content, md5=source.has_md5))


def rewrite(state: State, request: Request, bucket: Bucket, *names: str) -> Reply:
    source, write = _plan_copy(state, request, bucket, *names)
    write.check()
    size, copied = source.content.size, 0
    if token := request.query.get("rewriteToken"):
        generation, _, offset = token.partition("-")
        copied = integer(offset, "rewriteToken") or 0
        if generation != str(source.generation):
            raise Refusal(410, "The source changed since the rewrite began.")
    asked = integer(request.query.get("maxBytesRewrittenPerCall"), "maxBytesRewrittenPerCall")
    copied = min(copied + (asked or write.bucket.settings.rewrite_step or size), size)
    progress: Json = {
        "kind": "storage#rewriteResponse",
        "totalBytesRewritten": str(copied),
        "objectSize": str(size),
        "done": copied == size,
    }
    if copied < size:
        progress["rewriteToken"] = f"{source.generation}-{copied}"
    else:
        blob = state.commit(write, source.content, md5=source.has_md5)
        progress["resource"] = view_for("").resource(blob, unlocked=True)
    return fields.partial_reply(request, progress)


def move(state: State, request: Request, bucket: Bucket, name: str, to_name: str) -> Reply:
    if name == to_name:
        raise Refusal(400, "The source and destination object names must be different.")
    source = _source(request, bucket, name)
    check_deletable(request, source)
    write = Write(request, bucket, to_name, source.attributes, Conditions.parse(request.query))
    blob = state.commit(write, source.content, md5=source.has_md5)
    bucket.remove(source, keep_version=False)
    return describe(request, blob)
