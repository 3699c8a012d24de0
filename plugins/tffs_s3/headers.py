"""Between S3's headers and tffs's descriptions of an object."""

import base64
import re

from tffs import errors
from tffs.kit.http import Response, quote
from tffs.kit.store import ABSENT, Location, WriteSpec
from tffs.kit.store.describing import HEADERS
from tffs.plugin import Stat
from tffs_s3.integrity import whole_checksum

WRITE_OPTIONS = {
    "acl": "x-amz-acl",
    "tagging": "x-amz-tagging",
    "storage_class": "x-amz-storage-class",
    "server_side_encryption": "x-amz-server-side-encryption",
    "kms_key_id": "x-amz-server-side-encryption-aws-kms-key-id",
}
_KEPT = {
    "storage_class": "storageClass",
    "server_side_encryption": "serverSideEncryption",
    "kms_key_id": "kmsKeyId",
}
_DETAILS = {
    **{name.replace("_", "-"): key for name, key in HEADERS.items()},
    "etag": "etag",
    "x-amz-version-id": "versionId",
    "x-amz-tagging-count": "tagCount",
    **{WRITE_OPTIONS[option]: key for option, key in _KEPT.items()},
}

_META = "x-amz-meta-"
_TOKEN = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_ENCODED_WORDS = re.compile(r"(?:=\?UTF-8\?[BQ]\?[!->@-~]*\?= *)+", re.IGNORECASE)
_CONTROL = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")


def to_stat(at: Location, response: Response, size: int, whole: bool) -> Stat:
    """Unless the reply is about the `whole` object, its checksum may be that of one part."""
    headers = response.headers
    stated = whole_checksum(headers) if whole else None
    details = {key: headers[name] for name, key in _DETAILS.items() if name in headers}
    if stated:
        details["checksum"] = f"{stated[0]}:{stated[1].hex()}"
    return Stat(
        size,
        response.modified_ns,
        at.key[-1:] == "/",
        version_of(headers.get("etag")),
        int.from_bytes(stated[1]) if stated and stated[0] == "crc32c" else None,
        "gzip" if headers.get("content-encoding") == "gzip" else None,
        headers.get("content-type"),
        {k[len(_META) :]: _decoded(v) for k, v in headers.items() if k.startswith(_META)},
        details,
    )


def kept_options(stat: Stat) -> dict[str, str]:
    """The write options that would store another object in the same way."""
    details = stat.details or {}
    kept = {option: details[key] for option, key in _KEPT.items() if key in details}
    # Every object has at least AES256, and naming it would clash with a key given now.
    return {option: value for option, value in kept.items() if value != "AES256"}


def version_of(etag: str | None) -> str | None:
    return etag.strip('"') if etag else None


def pinning(version: str | None, header: str = "if-match") -> dict[str, str]:
    return {} if version is None else {header: f'"{version}"'}


def conditions(spec: WriteSpec) -> dict[str, str]:
    return {"if-none-match": "*"} if spec.if_version == ABSENT else pinning(spec.if_version)


def copying_from(source: Location, stat: Stat) -> dict[str, str]:
    path = f"{source.bucket}/{quote(source.key, keep_slashes=True)}"
    path += "" if source.revision is None else f"?versionId={source.revision}"
    return {"x-amz-copy-source": path, **pinning(stat.version, "x-amz-copy-source-if-match")}


def storing(at: Location, spec: WriteSpec) -> dict[str, str]:
    """How the object is to be kept, and who may read it."""
    headers = {WRITE_OPTIONS[name]: _line(at, name, value) for name, value in spec.extras.items()}
    if "kms_key_id" in spec.extras:
        headers.setdefault(WRITE_OPTIONS["server_side_encryption"], "aws:kms")
    return headers


def describing(at: Location, spec: WriteSpec) -> dict[str, str]:
    headers = {name.replace("_", "-"): _line(at, name, v) for name, v in spec.headers.items()}
    for key, value in spec.metadata.items():
        if not _TOKEN.fullmatch(key) or _META + key.lower() in headers:
            raise errors.InvalidArgumentError(
                f"{at}: S3 cannot keep the metadata key {key!r}; use ASCII letters, digits and "
                "dashes, and no two keys that differ only in case"
            )
        headers[_META + key.lower()] = _encoded(at, key, value)
    return headers | storing(at, spec)


def _line(at: Location, name: str, value: object) -> str:
    if isinstance(value, str) and value.isprintable():
        return value
    raise errors.InvalidArgumentError(f"{at}: {name} must be one line of printable text")


def _encoded(at: Location, key: str, value: str) -> str:
    """S3 takes and gives text beyond ASCII in the form of RFC 2047."""
    if _CONTROL.search(value) or value != value.strip(" ") or value != _decoded(value):
        raise errors.InvalidArgumentError(
            f"{at}: S3 would alter the value of the metadata key {key!r}, which has a control "
            "character, a broken one, a space at one end or the form =?UTF-8?...?=; "
            "percent-encode it"
        )
    return value if value.isascii() else f"=?UTF-8?B?{base64.b64encode(value.encode()).decode()}?="


def _decoded(value: str) -> str:
    if not (value.startswith("=?") and _ENCODED_WORDS.fullmatch(value)):
        return value
    from email.errors import HeaderParseError
    from email.header import decode_header

    try:
        # The words are joined first, as a character may be split between two.
        return b"".join(word for word, _ in decode_header(value)).decode()
    except (HeaderParseError, UnicodeDecodeError):
        return value
