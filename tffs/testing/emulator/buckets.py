"""The JSON API's calls on buckets."""

from __future__ import annotations

from .blob import timestamp
from .bucket import Bucket
from .fields import partial_reply
from .messages import Json, Refusal, Reply, Request
from .model import BucketSettings
from .state import State


def _layout(bucket: Bucket) -> Json:
    return {
        "location": "US-CENTRAL1",
        "locationType": "zone" if bucket.settings.zonal else "region",
        "hierarchicalNamespace": {"enabled": bucket.settings.hierarchical},
    }


def _resource(bucket: Bucket) -> Json:
    return {
        "kind": "storage#bucket",
        "id": bucket.name,
        "name": bucket.name,
        "selfLink": f"{bucket.home.url}/storage/v1/b/{bucket.name}",
        "projectNumber": "1",
        "metageneration": "1",
        "storageClass": "RAPID" if bucket.settings.zonal else "STANDARD",
        "timeCreated": timestamp(bucket.created),
        "updated": timestamp(bucket.created),
        "versioning": {"enabled": bucket.settings.versioned},
        "billing": {"requesterPays": bucket.settings.requester_pays},
        **_layout(bucket),
    }


def create(state: State, request: Request) -> Reply:
    request.need("buckets.create")
    described = request.json()

    def enabled(group: str, member: str = "enabled") -> bool:
        return isinstance(described.get(group), dict) and bool(described[group].get(member))

    settings = BucketSettings(
        hierarchical=enabled("hierarchicalNamespace"),
        versioned=enabled("versioning"),
        requester_pays=enabled("billing", "requesterPays"),
    )
    bucket = state.create_bucket(str(described.get("name", "")), settings)
    return partial_reply(request, _resource(bucket))


def list_all(state: State, request: Request) -> Reply:
    request.need("buckets.list")
    names = sorted(
        name for name in state.buckets if name.startswith(request.query.get("prefix", ""))
    )
    items = {"items": [_resource(state.buckets[name]) for name in names]} if names else {}
    return partial_reply(request, {"kind": "storage#buckets", **items})


def get(state: State, request: Request, bucket: Bucket) -> Reply:
    request.need("buckets.get")
    return partial_reply(request, _resource(bucket))


def storage_layout(state: State, request: Request, bucket: Bucket) -> Reply:
    request.need("list")
    layout = {"kind": "storage#storageLayout", "bucket": bucket.name, **_layout(bucket)}
    return partial_reply(request, layout)


def delete(state: State, request: Request, bucket: Bucket) -> Reply:
    request.need("buckets.delete")
    if bucket.live or bucket.noncurrent or bucket.folders:
        raise Refusal(409, "The bucket you tried to delete is not empty.")
    del state.buckets[bucket.name]
    return Reply(204)
