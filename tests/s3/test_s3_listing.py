"""Names, listings, deletes and buckets."""

import bisect
import re
import urllib.parse

import pytest

import tffs
from tffs import errors
from tffs.dispatch import registry
from tffs.plugin import Query

NAMES = [
    *("#a", "a#1", "a?b=c", "a%2Fb", "a+b", "a b", " a ", "a&<b>", "a=b;c,d", "~*'()!$@:"),
    *("\u00e9", "e\u0301", "\U0001f600", "line\nbreak", "carriage\rreturn", "a?versionId=1"),
]


def names(url, **query):
    return [name for name, _ in registry.resolve(url).entries(url, Query(**query))]


def page(keys, truncated=False, token=None, encoded=True):
    spell = urllib.parse.quote_plus if encoded else str
    body = "".join(
        f'<Contents><Key>{spell(key)}</Key><Size>1</Size><ETag>"e"</ETag></Contents>'
        for key in keys
    )
    body += f"<IsTruncated>{str(truncated).lower()}</IsTruncated>"
    body += f"<NextContinuationToken>{token}</NextContinuationToken>" if token else ""
    body += "<EncodingType>url</EncodingType>" if encoded else ""
    return 200, {}, f'<ListBucketResult xmlns="urn:s3">{body}</ListBucketResult>'.encode()


def pretend_to_hold(script, keys):
    """List `keys` as S3 would, 1,000 at a time, under tokens that must not be decoded."""

    def answer(request):
        query = request.query
        first = bisect.bisect_right(keys, query.get("start-after", ""))
        first = int(query.get("continuation-token", f"+%20{first}").removeprefix("+%20"))
        more = first + 1000 < len(keys)
        return page(keys[first : first + 1000], more, more and f"+%20{first + 1000}")

    script.always("ListObjectsV2", answer)


def test_odd_names_reach_exactly_their_objects(seaweed, signed_s3):
    bucket, boto = signed_s3, seaweed
    for name in NAMES:
        tffs.write_bytes(f"s3://{bucket}/a/{name}", name.encode())
    tffs.copy(f"s3://{bucket}/a", f"s3://{bucket}/b", recursive=True)
    tffs.remove(f"s3://{bucket}/a", recursive=True)
    keys = [item["Key"] for item in boto.list_objects_v2(Bucket=bucket)["Contents"]]
    assert sorted(keys) == [f"b/{name}" for name in sorted(NAMES)]
    assert tffs.listdir(f"s3://{bucket}/b") == sorted(NAMES)
    assert [tffs.read_bytes(f"s3://{bucket}/b/{name}").decode() for name in NAMES] == NAMES


@pytest.mark.parametrize("key", ["d//x", "/x", "d/./x", "d/../x", "back\\slash"])
def test_a_path_is_sent_as_it_is(script, s3, key):
    script.on("PutObject", (200, {}, b""))
    tffs.write_bytes(f"s3://{s3}/{key}", b"")
    assert script.log[0].target == f"/{s3}/{urllib.parse.quote(key)}"


@pytest.mark.parametrize("count", [2500, 30_000])
def test_a_long_listing_gives_each_key_once(script, s3, count):
    keys = [f"k {number:05} +" for number in range(count)]
    pretend_to_hold(script, keys)
    assert names(f"s3://{s3}", recursive=True) == keys
    assert any("start-after" in request.query for request in script.log) or count < 3000


@pytest.mark.parametrize("start", ["b", "b\0", "b/", "\ue000", "é"])
def test_the_start_of_a_range_is_included(script, s3, start):
    keys = sorted([*(f"a{number:04}" for number in range(1500)), start, start + "x"])
    pretend_to_hold(script, keys)
    assert names(f"s3://{s3}", recursive=True, start=start) == [start, start + "x"]
    assert len(script.log) == 1


def test_an_empty_page_with_a_token_is_not_the_end(script, s3):
    script.on("ListObjectsV2", page([], True, "t"))
    script.on("ListObjectsV2", page(["k"]))
    assert tffs.listdir(f"s3://{s3}") == ["k"]


@pytest.mark.parametrize("server", ["AmazonS3", "SeaweedFS"])
@pytest.mark.parametrize("token", ["same", None])
def test_broken_paging_is_an_error(script, s3, token, server):
    script.always("ListObjectsV2", (200, {"server": server}, page(["k"], True, token)[2]))
    with pytest.raises(errors.InternalError):
        tffs.listdir(f"s3://{s3}")


def test_a_page_that_is_no_listing_is_not_an_empty_one(script, s3):
    script.always("ListObjectsV2", (200, {}, b"<html><body>Sign in</body></html>"))
    with pytest.raises(errors.UnavailableError):
        tffs.listdir(f"s3://{s3}")


def test_keys_are_decoded_only_if_the_service_encoded_them(script, s3):
    script.on("ListObjectsV2", page(["a+%41"], encoded=False))
    assert tffs.listdir(f"s3://{s3}") == ["a+%41"]


@pytest.mark.parametrize("recursive", [True, False])
def test_seaweedfs_is_listed_in_order_across_pages(signed_s3, monkeypatch, recursive):
    from tffs_s3 import pages

    query = pages._query
    monkeypatch.setattr(pages, "_query", lambda listing: {**query(listing), "max-keys": 1})
    keys = ["run-2/x", "run.txt", "run/x"]
    for key in keys:
        tffs.write_bytes(f"s3://{signed_s3}/{key}", b"x")
    expected = keys if recursive else ["run-2/", "run.txt", "run/"]
    assert names(f"s3://{signed_s3}", recursive=recursive) == expected


def test_a_listing_agrees_with_stat_and_claims_no_metadata(url, s3):
    tffs.write_bytes(url, b"data", metadata={"a": "1"})
    [(_, listed)] = tffs.scan(f"s3://{s3}")
    assert (listed[:4], listed.metadata) == (tffs.stat(url)[:4], None)


def test_versions_are_listed_across_pages(script, boto, s3):
    def two_at_a_time(request):
        request.target += "&max-keys=2"
        return script.forward(request)

    boto.put_bucket_versioning(Bucket=s3, VersioningConfiguration={"Status": "Enabled"})
    made = [(k, boto.put_object(Bucket=s3, Key=k)["VersionId"]) for k in ("a b",) * 3 + ("c",)]
    boto.delete_object(Bucket=s3, Key="c")
    script.always("ListObjectVersions", two_at_a_time)
    found = registry.resolve("s3://").entries(f"s3://{s3}", Query(versions=True))
    assert sorted((name, stat.details["versionId"]) for name, stat in found) == sorted(made)


def test_a_bulk_delete_retries_one_key_and_names_another(script, s3):
    keys, deleted = [f"d/{number:04}" for number in range(1200)], []
    failures = {"d/0007": ["AccessDenied"] * 9, "d/1100": ["SlowDown"]}

    def delete(request):
        body = ""
        for key in re.findall("<Key>(.*?)</Key>", request.body.decode()):
            if failures.get(key):
                body += f"<Error><Key>{key}</Key><Code>{failures[key].pop()}</Code></Error>"
            else:
                deleted.append(key)
        return 200, {}, f"<DeleteResult>{body}</DeleteResult>".encode()

    pretend_to_hold(script, keys)
    script.always("DeleteObjects", delete)
    with pytest.raises(errors.PermissionDeniedError, match="d/0007"):
        tffs.remove(f"s3://{s3}/d", recursive=True)
    deleted += [request.target.split("/", 2)[2] for request in script.seen("DeleteObject")]
    assert sorted(deleted) == [key for key in keys if key != "d/0007"]


@pytest.mark.parametrize("op", ["DeleteObjects", "DeleteObject"])
def test_a_repeated_delete_spares_a_newer_object(script, boto, s3, leftovers, op):
    for key in ("d/a", "d/b")[: 1 + (op == "DeleteObjects")]:
        etag = boto.put_object(Bucket=s3, Key=key, Body=b"old")["ETag"]
    script.lose_reply(op, then=lambda: boto.put_object(Bucket=s3, Key="d/a", Body=b"newer"))
    tffs.remove(f"s3://{s3}/d", recursive=True)
    repeat = script.seen(op)[1]
    assert etag == repeat.headers.get("if-match") or f"<ETag>{etag}<".encode() in repeat.body
    if op == "DeleteObject":  # moto ignores the conditions in a batch.
        assert leftovers() == ["d/a"]


def test_deleting_works_where_conditions_are_not_implemented(script, s3, leftovers):
    refusal = script.error(501, "NotImplemented")
    for key in "ab":
        tffs.write_bytes(f"s3://{s3}/d/{key}", b"x")
    script.always("DeleteObjects", refusal)
    script.always(
        "DeleteObject", lambda r: refusal if "if-match" in r.headers else script.forward(r)
    )
    tffs.remove(f"s3://{s3}/d", recursive=True)
    assert leftovers() == []


def test_names_that_xml_cannot_hold_are_deleted_singly(script, s3):
    script.on("ListObjectsV2", page(["d/\x01", "d/\x02"]))
    script.always("DeleteObject", (204, {}, b""))
    tffs.remove(f"s3://{s3}/d", recursive=True)
    deleted = sorted(request.target for request in script.seen("DeleteObject"))
    assert deleted == [f"/{s3}/d/%01", f"/{s3}/d/%02"]


def test_a_bucket_is_made_in_its_region_listed_and_removed(boto, s3):
    fs, name = registry.resolve("s3://"), f"{s3}-new"
    fs.create_bucket(f"s3://{name}", location="eu-west-1")
    assert boto.get_bucket_location(Bucket=name)["LocationConstraint"] == "eu-west-1"
    assert name in tffs.listdir("s3://")
    fs.delete_bucket(f"s3://{name}")
    assert not tffs.exists(f"s3://{name}")


def test_a_bucket_is_not_made_twice(s3):
    with pytest.raises(errors.AlreadyExistsError):
        registry.resolve("s3://").create_bucket(f"s3://{s3}")


def test_a_bucket_that_holds_objects_stays(s3, url):
    tffs.write_bytes(url, b"x")
    with pytest.raises(errors.FailedPreconditionError, match="BucketNotEmpty"):
        registry.resolve(url).delete_bucket(f"s3://{s3}")
