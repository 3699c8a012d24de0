"""Deleting objects, singly and a thousand at a time, each only if its ETag still matches."""

import re
from collections.abc import Sequence

from tffs import errors
from tffs.kit.chunks import Chunks
from tffs.kit.http.xml import xml_element, xml_fields
from tffs.kit.store import Location
from tffs_s3.api import Api
from tffs_s3.headers import pinning
from tffs_s3.integrity import content_md5
from tffs_s3.refusals import fields_of

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


async def delete(api: Api, at: Location, pin: str | None) -> None:
    # A version id is exact already, and S3 would test the condition on the live version.
    condition = pinning(pin if at.revision is None else None)
    try:
        await api.send("DELETE", at, {"versionId": at.revision}, condition)
    except errors.UnimplementedError:
        if not condition:
            raise
        await api.send("HEAD", at, None, condition)  # The most that such a service allows.
        await api.send("DELETE", at)


async def delete_batch(
    api: Api, doomed: Sequence[tuple[Location, str | None]]
) -> list[errors.OpError | None]:
    bucket = doomed[0][0].with_key("")
    if any(_NOT_IN_XML.search(at.key) for at, _ in doomed):
        raise errors.UnimplementedError(f"{bucket}: XML cannot hold one of these names")
    objects = [
        xml_element("Object", xml_fields({"Key": at.key, "ETag": pin and f'"{pin}"'}))
        for at, pin in doomed
    ]
    body = xml_element("Delete", [*objects, *xml_fields({"Quiet": "true"})]).encode()
    # A checksum is required, and this is the one that every service takes.
    sent = {"content-type": "application/xml", **await content_md5(Chunks((body,)))}
    response = await api.send("POST", bucket, {"delete": ""}, sent, body, slow=True)
    reported = map(fields_of, api.document(response, bucket, "Delete").iterfind("{*}Error"))
    failed = {said.get("Key"): said for said in reported}
    unsupported = any(said.get("Code") == "NotImplemented" for said in failed.values())
    if unsupported or not failed.keys() <= {at.key for at, _ in doomed}:
        raise errors.UnimplementedError(f"{bucket}: these objects must be deleted one by one")
    return [api.error_within(failed[at.key], at) if at.key in failed else None for at, _ in doomed]
