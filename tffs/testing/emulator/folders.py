"""The folders of hierarchical buckets, and the long-running operations on them."""

from __future__ import annotations

import secrets

from .blob import timestamp
from .bucket import Bucket, check_name, under
from .fields import partial_reply
from .messages import Json, Refusal, Reply, Request, integer
from .state import State, check_deletable, remember


def _require_hierarchy(bucket: Bucket) -> None:
    if not bucket.settings.hierarchical:
        raise Refusal(409, "The bucket does not support hierarchical namespace.")


def _folder_name(bucket: Bucket, name: str) -> str:
    _require_hierarchy(bucket)
    check_name(name.removesuffix("/"))
    return name.removesuffix("/") + "/"


def _existing(bucket: Bucket, name: str) -> str:
    name = _folder_name(bucket, name)
    if name not in bucket.folders:
        raise Refusal(404, "The folder does not exist.")
    return name


def _vacant(bucket: Bucket, name: str, *, needs_parent: bool) -> str:
    name = _folder_name(bucket, name)
    if name in bucket.folders:
        raise Refusal(409, "The folder you tried to create already exists.")
    parent = name[: name.rfind("/", 0, -1) + 1]
    if needs_parent and parent and parent not in bucket.folders:
        raise Refusal(404, "The parent folder does not exist.")
    return name


def _resource(bucket: Bucket, name: str) -> Json:
    created = timestamp(bucket.folders[name])
    return {
        "kind": "storage#folder",
        "id": f"{bucket.name}/{name}",
        "bucket": bucket.name,
        "name": name,
        "metageneration": "1",
        "createTime": created,
        "updateTime": created,
    }


def create(state: State, request: Request, bucket: Bucket) -> Reply:
    request.need("create")
    asked = str(request.json().get("name", ""))
    name = _vacant(bucket, asked, needs_parent=not request.flag("recursive"))
    bucket.make_folders(name)
    return partial_reply(request, _resource(bucket, name))


def get(state: State, request: Request, bucket: Bucket, name: str) -> Reply:
    request.need("get")
    return partial_reply(request, _resource(bucket, _existing(bucket, name)))


def list_all(state: State, request: Request, bucket: Bucket) -> Reply:
    request.need("list")
    _require_hierarchy(bucket)
    query = request.query
    prefix, end = query.get("prefix", ""), query.get("endOffset")
    start = max(query.get("startOffset", ""), query.get("pageToken", ""))
    names = [
        name
        for name in under(bucket.folder_names, prefix)
        if start <= name
        and not (end and name >= end)
        and not (query.get("delimiter") and "/" in name[len(prefix) : -1])
    ]
    limit = min(integer(query.get("pageSize"), "pageSize") or 1000, bucket.settings.page_size)
    page: Json = {"kind": "storage#folders"}
    if names:
        page["items"] = [_resource(bucket, name) for name in names[:limit]]
    if len(names) > limit:
        page["nextPageToken"] = names[limit]
    return partial_reply(request, page)


def delete(state: State, request: Request, bucket: Bucket, name: str) -> Reply:
    request.need("delete")
    name = _existing(bucket, name)
    if under(bucket.names, name) or len(under(bucket.folder_names, name)) > 1:
        raise Refusal(409, "The folder you tried to delete is not empty.")
    bucket.remove_folders([name])
    return Reply(204)


def delete_recursively(state: State, request: Request, bucket: Bucket, name: str) -> Reply:
    request.need("delete")
    name = _existing(bucket, name)
    blobs = [bucket.live[member] for member in under(bucket.names, name)]
    for blob in blobs:
        check_deletable(request, blob)
    for blob in blobs:
        bucket.remove(blob, keep_version=True)
    bucket.remove_folders(under(bucket.folder_names, name))
    return _begin(state, request, bucket, {})


def rename(state: State, request: Request, bucket: Bucket, name: str, to_name: str) -> Reply:
    request.need("create", "delete")
    old, new = _existing(bucket, name), _vacant(bucket, to_name, needs_parent=True)
    if new.startswith(old):
        raise Refusal(400, "A folder cannot be moved into itself.")
    moves = {member: new + member[len(old) :] for member in under(bucket.names, old)}
    for target in moves.values():
        check_name(target)
    for member, target in moves.items():
        blob = bucket.live[target] = bucket.live.pop(member)
        blob.name, blob.encoded = target, None
    bucket.names = sorted(bucket.live)
    folders = under(bucket.folder_names, old)
    bucket.remove_folders(folders)
    for folder in folders:
        bucket.make_folders(new + folder[len(old) :])
    return _begin(state, request, bucket, _resource(bucket, new))


def _begin(state: State, request: Request, bucket: Bucket, result: Json) -> Reply:
    """Report work as unfinished, so that the client has to poll for its result."""
    key = secrets.token_hex(12)
    name = f"projects/_/buckets/{bucket.name}/operations/{key}"
    operation = {"kind": "storage#operation", "name": name}
    remember(state.operations, key, operation | {"done": True, "response": result})
    return partial_reply(request, operation | {"done": False})


def poll(state: State, request: Request, bucket: Bucket, key: str) -> Reply:
    if key not in state.operations:
        raise Refusal(404, "The operation does not exist.")
    return partial_reply(request, state.operations[key])
