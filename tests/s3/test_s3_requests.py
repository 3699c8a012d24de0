"""Every kind of request, held against botocore's model of S3 and its own signer."""

import datetime
import hashlib
import urllib.parse
from xml.etree import ElementTree

import botocore.auth
import pytest
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

import tffs
from tffs.plugin import Query

KEYS = {"key": "k", "secret": "s", "token": "t/+="}
STORING = {
    "acl": ("x-amz-acl", "bucket-owner-full-control"),
    "storage_class": ("x-amz-storage-class", "STANDARD_IA"),
    "kms_key_id": ("x-amz-server-side-encryption-aws-kms-key-id", "my-key"),
}
CREATING = {"PutObject", "CreateMultipartUpload", "CopyObject"}
OPS = CREATING | {
    *("UploadPart", "UploadPartCopy", "CompleteMultipartUpload", "AbortMultipartUpload"),
    *("GetObject", "HeadObject", "DeleteObject", "DeleteObjects"),
    *("ListObjectsV2", "ListObjectVersions"),
}
NOT_MODELLED = {
    *("host", "authorization", "user-agent", "content-length", "content-type", "content-md5"),
    *("x-amz-date", "x-amz-content-sha256", "x-amz-security-token"),
}


@pytest.fixture
def requests(script, s3):
    """What a client with every option set sends, in doing a bit of everything."""
    options = {name: value for name, (_, value) in STORING.items()}
    client = tffs.filesystem("s3", requester_pays=True, **KEYS, **options)
    small, large = f"s3://{s3}/d/a +é%", f"s3://{s3}/d/large"
    client.write_bytes(small, b"x", exclusive=True, metadata={"m": "a  é"}, cache_control="a  b")
    client.write_bytes(large, bytes(9 << 20), exclusive=True)
    with client.open(large, "ab") as file:
        file.write(b"more")
    client.read_bytes(small)
    client.copy(small, small + "2")
    client.copy(small, small + "3", overwrite=False)
    list(client.resolve(small).entries(f"s3://{s3}/d", Query(versions=True, start="a")))
    with pytest.raises(ZeroDivisionError), client.open(large, "wb") as file:
        file.write(bytes(9 << 20))
        while len(script.seen("CreateMultipartUpload")) < 3:
            client.exists(small)
        raise ZeroDivisionError
    client.remove(f"s3://{s3}/d", recursive=True)
    assert {request.op for request in script.log} == OPS
    return script.log


def check_xml(element, shape):
    for child in element:
        members = {m.serialization.get("name", name): m for name, m in shape.members.items()}
        member = members[child.tag]
        check_xml(child, member.member if member.type_name == "list" else member)


def test_requests_hold_only_what_the_model_has(boto, requests):
    for request in requests:
        model = boto.meta.service_model.operation_model(request.op)
        members = model.input_shape.members
        known = {m.serialization.get("name", "").lower(): m for m in members.values()}
        fixed = urllib.parse.urlsplit(model.http["requestUri"]).query.partition("=")[0]
        assert request.method == model.http["method"]
        for place, sent in (("header", request.headers), ("querystring", request.query)):
            for name in sent.keys() - NOT_MODELLED - {fixed}:
                member = known["x-amz-meta-" if name.startswith("x-amz-meta-") else name.lower()]
                assert member.serialization["location"].startswith(place)
                assert sent[name] in (getattr(member, "enum", None) or [sent[name]])
        if request.method == "POST" and request.body:
            root = ElementTree.fromstring(request.body)
            check_xml(root, known[root.tag.lower()])
        assert "content-md5" in request.headers or not model.http_checksum.get(
            "requestChecksumRequired"
        )


def test_each_option_reaches_every_request_that_it_applies_to(requests):
    assert {request.headers["x-amz-request-payer"] for request in requests} == {"requester"}
    expected = dict(STORING.values()) | {"x-amz-server-side-encryption": "aws:kms"}
    for request in requests:
        found = {name: request.headers[name] for name in expected if name in request.headers}
        assert found == (expected if request.op in CREATING else {})


def freeze(monkeypatch, timestamp):
    moment = datetime.datetime.strptime(timestamp, "%Y%m%dT%H%M%SZ")
    monkeypatch.setattr(botocore.auth, "get_current_datetime", lambda: moment)


def test_signatures_are_those_that_botocore_makes(script, requests, monkeypatch):
    signer = botocore.auth.SigV4Auth(Credentials(*KEYS.values()), "s3", "us-east-1")
    signer._normalize_url_path = lambda path: path
    for request in requests:
        headers = {k: v for k, v in request.headers.items() if k != "content-length"}
        freeze(monkeypatch, headers["x-amz-date"])
        signer.add_auth(theirs := AWSRequest(request.method, script.url + request.target, headers))
        assert request.headers["authorization"] == theirs.headers["authorization"]
        whole = len(request.body) == int(request.headers.get("content-length", 0))
        if whole and "content-md5" not in headers:
            assert headers["x-amz-content-sha256"] == hashlib.sha256(request.body).hexdigest()


def test_a_link_is_the_one_that_botocore_makes(script, s3, monkeypatch):
    url = f"s3://{s3}/a +é"
    fs = tffs.filesystem("s3", requester_pays=True, **KEYS).resolve(url)
    link = fs.sign_url(url, 60, version="v+1")
    freeze(monkeypatch, link.partition("X-Amz-Date=")[2][:16])
    plain = f"{script.url}/{s3}/a%20%2B%C3%A9?versionId=v%2B1&x-amz-request-payer=requester"
    signer = botocore.auth.S3SigV4QueryAuth(Credentials(*KEYS.values()), "s3", "us-east-1", 60)
    signer.add_auth(theirs := AWSRequest("GET", plain))
    assert link == theirs.url


def test_a_copys_source_is_spelt_as_botocore_spells_it(script, s3, url):
    from botocore.handlers import handle_copy_source_param

    params = {"CopySource": {"Bucket": s3, "Key": "a +é?/~", "VersionId": "v+1/2"}}
    handle_copy_source_param(params)
    script.always("HeadObject", (200, {"etag": '"e"'}, b"x"))
    script.on("CopyObject", (200, {}, b"<CopyObjectResult/>"))
    fs = tffs.filesystem("s3").resolve(url)
    fs.copy_distinct(f"s3://{s3}/a +é?/~", url, version="v+1/2")
    assert script.seen("CopyObject")[0].headers["x-amz-copy-source"] == params["CopySource"]
