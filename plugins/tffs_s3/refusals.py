"""What S3's error documents mean."""

import contextlib
from collections.abc import Mapping
from typing import TYPE_CHECKING

from tffs import errors
from tffs.kit import checksum
from tffs.kit.http import Response, error_for
from tffs.kit.http.xml import parse_xml

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

Fields = Mapping[str, str]

STALE_CREDENTIALS = ("ExpiredToken", "InvalidToken", "TokenRefreshRequired", "InvalidAccessKeyId")

_DAMAGED = ("BadDigest", "XAmzContentSHA256Mismatch", "XAmzContentChecksumMismatch")
# For errors that come inside a 200, or under a status that would mislead.
_STATUSES = {
    **dict.fromkeys(("EntityTooLarge", "EntityTooSmall", "InvalidArgument", "InvalidPart"), 400),
    **dict.fromkeys(("InvalidPartOrder", "InvalidRequest", "KeyTooLongError"), 400),
    **dict.fromkeys((*STALE_CREDENTIALS, "SignatureDoesNotMatch"), 401),
    **dict.fromkeys(("NoSuchKey", "NoSuchBucket", "NoSuchVersion"), 404),
    **dict.fromkeys(("RequestTimeout", "IncompleteBody"), 408),
    **dict.fromkeys(("InvalidObjectState", "RequestTimeTooSkewed"), 409),
    **dict.fromkeys(("SlowDown", "OperationAborted", "KMS.ThrottlingException"), 503),
    "AccessDenied": 403,
    "PreconditionFailed": 412,
    "NotImplemented": 501,
}
_REMEDIES = {
    "InvalidObjectState": "Restore the object from its archive first.",
    "RequestTimeTooSkewed": "Set this machine's clock.",
}


class ConflictError(errors.AbortedError):
    """Another write to the same name got in the way of a conditional one."""

    transient = True


class UploadGoneError(errors.FailedPreconditionError):
    """A multipart upload has been completed or aborted. The object may well exist."""


def fields_of(element: "Element") -> dict[str, str]:
    """The text of each child, by its name without the namespace."""
    return {child.tag.rpartition("}")[2]: child.text or "" for child in element}


def stated(response: Response) -> Fields:
    """The fields of a reply's error document. A HEAD has none, nor has a proxy's page."""
    with contextlib.suppress(errors.UnavailableError):
        return fields_of(parse_xml(bytes(response.body), "")) if response.body.size else {}
    return {}


def refusal(status: int, said: Fields, subject: object, caller: str) -> errors.OpError:
    """Only the code and the message are repeated: other fields may quote the credentials."""
    code = said.get("Code", "")
    if code in _DAMAGED:
        return checksum.damaged(subject)
    if code == "ConditionalRequestConflict":
        return ConflictError(f"{subject}: another write to this name got in the way ({code})")
    if code == "NoSuchUpload":
        return UploadGoneError(f"{subject}: the service no longer has the upload ({code})")
    if code in ("BucketAlreadyExists", "BucketAlreadyOwnedByYou"):
        return errors.AlreadyExistsError(f"{subject}: the bucket already exists ({code})")
    # As in botocore, an unknown error inside a 200 counts as the server's own.
    meant = _STATUSES.get(code, 500 if status == 200 else status)
    reason = ": ".join(filter(None, (code, said.get("Message")))) + f" {_REMEDIES.get(code, '')}"
    if code == "NoSuchBucket":
        return errors.BucketNotFoundError.at(subject)
    if meant == 404 and code in ("", "NoSuchKey"):
        reason = "no such object"
    elif meant in (401, 403):
        reason = f"{reason.strip()[:300] or 'access is denied'} [using {caller}]"
    elif 300 <= status < 400:
        return errors.FailedPreconditionError(
            f"{subject}: the service redirects elsewhere (HTTP {status}), where credentials are "
            "not sent unasked; check region and endpoint_url"
        )
    error = error_for(meant, subject, reason)
    if meant == status:
        return error
    return type(error)(error.message.removesuffix(f"(HTTP {meant})") + f"(HTTP {status})")
