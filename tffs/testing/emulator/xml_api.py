"""The XML API: multipart uploads, and plain calls on objects."""

from __future__ import annotations

import secrets
from urllib.parse import unquote
from xml.etree import ElementTree

from . import rules
from .bucket import Bucket, check_name
from .content import Content, concatenate
from .downloads import CONTENT_HEADERS, download, version_headers
from .listing import list_xml
from .messages import Json, Refusal, Reply, Request, escape, integer, not_modelled, xml_reply
from .objects import copied_attributes
from .rules import Conditions
from .state import State, Upload, Write, check_deletable, find, refuse_zonal

_NAMESPACE = "http://s3.amazonaws.com/doc/2006-03-01/"
_MIN_PART_SIZE = 5 << 20
_MAX_PARTS = 10_000
_KMS_HEADER = "x-goog-encryption-kms-key-name"
_META_PREFIX = "x-goog-meta-"


def route(state: State, request: Request) -> Reply:
    bucket, name = state.bucket(request.steps[0], request), "/".join(request.steps[1:])
    match request.method:
        case "GET" if not name and "uploads" not in request.query:
            return list_xml(state, request, bucket)
        case _ if not name:
            raise not_modelled(request)
        case "POST" if "uploads" in request.query:
            return _start_multipart(state, request, bucket, name)
        case _ if "uploadId" in request.query:
            return _continue_multipart(state, request, bucket, name)
        case "PUT":
            return _put(state, request, bucket, name)
        case "GET" | "HEAD" | "DELETE":
            return _read_or_delete(request, bucket, name)
    raise not_modelled(request)


def _described(request: Request) -> Json:
    headers = request.headers
    described: Json = {key: headers.get(name.lower()) for key, name in CONTENT_HEADERS.items()}
    described["storageClass"] = headers.get("x-goog-storage-class")
    described["kmsKeyName"] = headers.get(_KMS_HEADER)
    described["metadata"] = {
        name.removeprefix(_META_PREFIX): value
        for name, value in headers.items()
        if name.startswith(_META_PREFIX)
    }
    return described


def _read_or_delete(request: Request, bucket: Bucket, name: str) -> Reply:
    request.need("delete" if request.method == "DELETE" else "get")
    generation = integer(request.query.get("generation"), "generation")
    blob = find(request, bucket, name, generation)
    Conditions.from_headers(request.headers).check(blob)
    if request.headers.get("if-match", "*").strip('"') not in ("*", blob.etag):
        raise Refusal(412, "The ETag does not match.")
    if request.method != "DELETE":
        return download(request, bucket, blob, xml=True)
    check_deletable(request, blob)
    bucket.remove(blob, keep_version=generation is None)
    return Reply(204)


def _put(state: State, request: Request, bucket: Bucket, name: str) -> Reply:
    refuse_zonal(bucket)
    headers = request.headers
    conditions = Conditions.from_headers(headers)
    if "x-goog-copy-source" not in headers:
        attributes = rules.new_attributes(_described(request), rules.supplied_key(request))
        write = Write(request, bucket, name, attributes, conditions, rules.claimed_hashes(headers))
        return Reply(200, version_headers(state.commit(write, Content.of(request.body))))
    request.need("get")
    home, _, source_name = unquote(headers["x-goog-copy-source"]).lstrip("/").partition("/")
    generation = integer(headers.get("x-goog-copy-source-generation"), "the source's generation")
    source = find(request, state.bucket(home, request), source_name, generation)
    Conditions.from_headers(headers, "x-goog-copy-source-if").check(source)
    described = _described(request) if headers.get("x-goog-metadata-directive") == "REPLACE" else {}
    attributes = copied_attributes(request, source, described, headers.get(_KMS_HEADER))
    write = Write(request, bucket, name, attributes, conditions)
    blob = state.commit(write, source.content, md5=source.has_md5)
    reply = xml_reply(f'<CopyObjectResult><ETag>"{blob.etag}"</ETag></CopyObjectResult>')
    reply.headers |= version_headers(blob)
    return reply


def _result(element: str, bucket: Bucket, name: str, members: str) -> Reply:
    address = f"<Bucket>{bucket.name}</Bucket><Key>{escape(name)}</Key>"
    return xml_reply(f'<{element} xmlns="{_NAMESPACE}">{address}{members}</{element}>')


def _start_multipart(state: State, request: Request, bucket: Bucket, name: str) -> Reply:
    request.need("create")
    refuse_zonal(bucket)
    check_name(name)
    attributes = rules.new_attributes(_described(request), rules.supplied_key(request))
    upload_id = secrets.token_hex(16)
    # Like the real service, this drops any precondition without a word.
    state.multipart[upload_id] = Upload(Write(request, bucket, name, attributes))
    members = f"<UploadId>{upload_id}</UploadId>"
    return _result("InitiateMultipartUploadResult", bucket, name, members)


def _continue_multipart(state: State, request: Request, bucket: Bucket, name: str) -> Reply:
    request.need("create")
    upload_id = request.query["uploadId"]
    upload = state.multipart.get(upload_id)
    if upload is None or (upload.write.bucket, upload.write.name) != (bucket, name):
        raise Refusal(404, "The requested upload was not found.", code="NoSuchUpload")
    if request.method == "PUT" and "x-goog-copy-source" not in request.headers:
        return _put_part(request, upload)
    if request.method == "DELETE":
        reply = Reply(204)
    elif request.method != "POST":
        raise not_modelled(request)
    elif request.struck_by("error-in-200"):
        reply = Refusal(500, "We encountered an internal error. Please try again.").reply(xml=True)
        return Reply(200, reply.headers, reply.body)
    else:
        reply = _complete(state, request, upload)
    del state.multipart[upload_id]
    return reply


def _part_tag(part: Content) -> str:
    # The real tag is an MD5, which would cost ten times as much as the rest of the upload.
    return f"{part.crc():016x}{part.size:016x}"


def _put_part(request: Request, upload: Upload) -> Reply:
    number = integer(request.query.get("partNumber"), "partNumber") or 0
    if not 1 <= number <= _MAX_PARTS:
        raise Refusal(400, f"The part number must be from 1 to {_MAX_PARTS}.")
    rules.check_key(rules.supplied_key(upload.write.request), rules.supplied_key(request))
    part, claims = Content.of(request.body), rules.claimed_hashes(request.headers)
    rules.verify_hashes(part, claims)
    upload.keep(number, part)
    hashes = f"crc32c={part.crc32c()}"
    if "md5Hash" in claims or part.size <= upload.write.bucket.settings.md5_limit:
        hashes += f",md5={part.md5()}"
    return Reply(200, {"ETag": f'"{_part_tag(part)}"', "x-goog-hash": hashes})


def _named_parts(request: Request, upload: Upload) -> list[Content]:
    try:
        named = [
            (int(part.findtext("{*}PartNumber", "")), part.findtext("{*}ETag", "").strip('"'))
            for part in ElementTree.fromstring(b"".join(request.body))
        ]
    except (ElementTree.ParseError, ValueError):
        named = []
    if not named:
        raise Refusal(400, "The list of parts is empty or malformed.", code="MalformedXML")
    numbers = [number for number, _ in named]
    if numbers != sorted(set(numbers)):
        raise Refusal(400, "The parts are not in ascending order.", code="InvalidPartOrder")
    for number, tag in named:
        if number not in upload.parts or _part_tag(upload.parts[number]) != tag:
            raise Refusal(400, f"Part {number} was not found.", code="InvalidPart")
    return [upload.parts[number] for number in numbers]


def _complete(state: State, request: Request, upload: Upload) -> Reply:
    parts = _named_parts(request, upload)
    if any(part.size < _MIN_PART_SIZE for part in parts[:-1]):
        raise Refusal(400, "A part before the last is under 5 MiB.", code="EntityTooSmall")
    write = upload.write
    blob = state.commit(write, concatenate(parts), md5=False)
    members = f'<ETag>"{blob.etag}"</ETag>'
    reply = _result("CompleteMultipartUploadResult", write.bucket, write.name, members)
    reply.headers |= version_headers(blob)
    return reply
