"""Many deletes in one request. The outer status proves nothing: each part has its own."""

import os
import re
from collections.abc import Sequence

from tffs import errors
from tffs.kit.http import Request
from tffs.kit.store import Location
from tffs_gcs.api import RENEWALS, Api, blames_credentials

_BOUNDARY = re.compile(r'boundary="?([^";\s]+)')
_PART = re.compile(
    rb"content-id: *<?response-(\d+).*?HTTP/1\.\d (\d{3}).*?(?:\r?\n\r?\n(.*))?$",
    re.IGNORECASE | re.DOTALL,
)


def delete_query(at: Location, pin: str | None) -> dict[str, object]:
    # `generation` would delete for good what a versioned bucket is meant to keep.
    return {"generation": at.revision} if at.revision else {"ifGenerationMatch": pin}


async def delete_batch(
    api: Api, doomed: Sequence[tuple[Location, str | None]]
) -> list[errors.OpError | None]:
    results: list[errors.OpError | None] = [None] * len(doomed)
    waiting, credentials = list(range(len(doomed))), await api.credentials(doomed[0][0])
    for renewals in range(RENEWALS + 1):
        sent, refused = credentials, []
        answers = await _send(api, [doomed[index] for index in waiting])
        for index, (status, text) in zip(waiting, answers, strict=True):
            results[index] = api.error(status, text, doomed[index][0]) if status >= 300 else None
            if blames_credentials(status, sent):
                refused.append(index)
        if not (waiting := refused) or renewals == RENEWALS:
            break
        try:
            credentials = await api.identity.refresh(sent)
        except errors.OpError as error:  # The other deletes are done, and must not seem to fail.
            for index in waiting:
                results[index] = type(error)(f"{doomed[index][0]}: {error}")
        if credentials is sent:
            break
    return results


async def _send(api: Api, doomed: Sequence[tuple[Location, str | None]]) -> list[tuple[int, bytes]]:
    """The status and the body of each delete's answer."""
    mark, parts = os.urandom(16).hex(), []
    for index, (at, pin) in enumerate(doomed):
        path = api.object_url(at).removeprefix(api.endpoint)
        search = await api.query_string(delete_query(at, pin), at)
        parts.append(
            f"--{mark}\r\nContent-Type: application/http\r\nContent-ID: <{index}>\r\n\r\n"
            f"DELETE {path}?{search} HTTP/1.1\r\n\r\n\r\n"
        )
    body = f"{''.join(parts)}--{mark}--\r\n".encode()
    headers = {"content-type": f"multipart/mixed; boundary={mark}"}
    request = Request("POST", f"{api.endpoint}/batch/storage/v1", doomed[0][0], headers, body)
    try:
        response = await api.send(request)
    except errors.NotFoundError as error:
        raise errors.UnimplementedError(f"{api.endpoint} takes no batches") from error
    answers: dict[int, tuple[int, bytes]] = {}
    if boundary := _BOUNDARY.search(response.headers.get("content-type", "")):
        for part in bytes(response.body).split(b"--" + boundary[1].encode()):
            if found := _PART.search(part):
                answers[int(found[1])] = int(found[2]), found[3] or b""
    left_out = 503, b"the batch's reply left it out"
    return [answers.get(index, left_out) for index in range(len(doomed))]
