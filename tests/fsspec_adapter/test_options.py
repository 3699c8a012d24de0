"""gcsfs's and s3fs's options and extras."""

import datetime
import urllib.request

import fsspec
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

import tffs.fsspec
from tffs.fsspec import GsFileSystem, S3FileSystem


def test_gcsfs_tuning_options_are_accepted(gcs):
    gcs.put("b", "k", b"x")
    fs = GsFileSystem(
        "project",
        token="anon",
        endpoint_url=gcs.url,
        block_size=1 << 20,
        cache_type="readahead",
        consistency="md5",
        cache_timeout=0,
        use_listings_cache=False,
        listings_expiry_time=5,
        requests_timeout=30,
        timeout=60,
        session_kwargs={"trust_env": True},
        skip_instance_cache=True,
    )
    assert fs.cat("gcs://b/k") == b"x"


@pytest.mark.parametrize(
    ("kind", "options", "complaint"),
    [
        (GsFileSystem, {"endpoint": "x"}, "did you mean 'endpoint_url'"),
        (GsFileSystem, {"version_awre": True}, "did you mean 'version_aware'"),
        (GsFileSystem, {"blocksize": 1}, "did you mean 'block_size'"),
        (GsFileSystem, {"session_kwargs": {"proxy": "x"}}, "unknown option 'proxy'"),
        (GsFileSystem, {"access": "readonly"}, "did you mean 'read_only'"),
        (GsFileSystem, {"token": "browser"}, "gcloud auth"),
        (S3FileSystem, {"client_kwargs": {"verify": False}}, "always verified"),
        (S3FileSystem, {"config_kwargs": {"proxies": {}}}, "unknown option 'proxies'"),
        (S3FileSystem, {"s3_additional_kwargs": {"Expires": ""}}, "unknown option 'Expires'"),
    ],
)
def test_other_options_are_refused(kind, options, complaint):
    with pytest.raises(ValueError, match=complaint):
        kind(**options)


def test_a_misspelt_keyword_is_refused(fs):
    with pytest.raises(ValueError, match="did you mean 'content_type'"):
        fs.open("b/k", "wb", contenttype="text/plain")


@pytest.mark.parametrize(
    "change",
    [
        lambda fs: fs.pipe("b/k", b""),
        lambda fs: fs.touch("b/k"),
        lambda fs: fs.put(__file__, "b/k"),
        lambda fs: fs.mv("b/k", "b/j"),
        lambda fs: fs.rm("b/k"),
        lambda fs: fs.rm_file("b/k"),
        lambda fs: fs.setxattrs("b/k", a="1"),
    ],
)
def test_read_only_access_refuses_changes(gcs, change):
    gcs.put("b", "k", b"x")
    with pytest.raises(PermissionError, match="read_only"):
        change(GsFileSystem(access="read_only"))
    assert gcs.requests() == []


@pytest.mark.parametrize("protocol", ["gs", "tffs+gs"])
def test_gcsfs_configuration_is_read(gcs, monkeypatch, protocol):
    gcs.require_auth()
    gcs.put("b", "k", b"x")
    monkeypatch.setitem(fsspec.config.conf, "gcs", {"token": gcs.issue_token()})
    tffs.fsspec.install()
    assert fsspec.filesystem(protocol).cat("b/k") == b"x"


def test_the_default_project_pays(gcs, monkeypatch):
    gcs.put("b", "k")
    monkeypatch.setenv("GCSFS_DEFAULT_PROJECT", "payer")
    GsFileSystem(requester_pays=True).cat("b/k")
    assert "userProject=payer" in gcs.requests()[0].target


def test_info_has_the_keys_of_gcsfs(fs):
    headers = {"cache_control": "no-cache"}
    described = {"content_type": "a/b", "metadata": {"k": "v"}, "fixed_key_metadata": headers}
    with fs.open("b/d/k", "xb", **described) as file:
        file.write(b"abc")
    info = fs.info("gs://b/d/k")
    wanted = {"name": "b/d/k", "size": 3, "type": "file", "bucket": "b", "metageneration": "1"}
    wanted |= {"contentType": "a/b", "metadata": {"k": "v"}, "cacheControl": "no-cache"}
    assert wanted.items() <= info.items()
    assert {"generation", "md5Hash", "crc32c", "etag", "storageClass", "updated"} <= set(info)
    assert (fs.modified("b/d/k"), fs.created("b/d/k")) == (info["mtime"], info["ctime"])
    assert info["mtime"].utcoffset() == datetime.timedelta(0)
    assert fs.ls("b/d", detail=True) == [info]


def test_a_folder_has_no_time(fs, gcs):
    gcs.put("b", "d/k")
    assert fs.info("b/d/")["storageClass"] == "DIRECTORY"
    with pytest.raises(IsADirectoryError):
        fs.modified("b/d")


def test_a_write_can_demand_a_generation(fs, gcs):
    first = gcs.put("b", "k", b"1")
    fs.pipe_file("b/k", b"2", if_generation_match=first)
    with pytest.raises(OSError, match="no longer at version"):
        fs.pipe_file("b/k", b"3", if_generation_match=first)
    assert gcs.get("b", "k") == b"2"


@pytest.fixture
def versions(gcs):
    gcs.create_bucket("v", versioned=True)
    return GsFileSystem(version_aware=True), gcs.put("v", "k", b"old"), gcs.put("v", "k", b"newer")


def test_versions_are_listed(versions):
    fs, old, new = versions
    for path in ("v", "v/k"):
        names = [f"v/k#{old}", f"v/k#{new}"]
        assert fs.ls(path, versions=True) == fs.find(path, versions=True) == names


def test_a_restored_version_keeps_its_description(versions):
    fs, _, _ = versions
    fs.pipe("v/page", b"old", content_type="text/html", metadata={"by": "me"})
    old = fs.info("v/page")["generation"]
    fs.pipe("v/page", b"new")
    fs.copy(f"v/page#{old}", "v/page")
    info = fs.info("v/page")
    assert (fs.cat("v/page"), info["contentType"]) == (b"old", "text/html")
    assert info["metadata"] == {"by": "me"}


def test_a_past_version_is_read(versions, tmp_path):
    fs, old, _ = versions
    fs.get(f"v/k#{old}", tmp_path)
    fs.copy(f"v/k#{old}", "v/copy")
    with fsspec.open(f"tffs+gs://v/k#{old}") as by_url, fs.open("v/k", generation=old) as file:
        assert by_url.read() == file.read() == (tmp_path / "k").read_bytes() == b"old"
    assert fs.cat(f"v/k?generation={old}") == fs.cat("v/copy") == b"old"
    assert fs.size(f"v/k#{old}") == 3
    assert fs.split_path(f"gs://v/k#{old}") == ("v", "k", str(old))


def test_one_version_is_removed(versions):
    fs, old, new = versions
    fs.rm(f"v/k#{old}")
    assert fs.ls("v", versions=True) == [f"v/k#{new}"]


def test_a_name_is_not_taken_for_a_version_unasked(fs, gcs):
    gcs.put("b", "a#1", b"x")
    assert fs.cat("b/a#1") == b"x"


def test_merge(fs):
    fs.pipe({"b/1": b"a", "b/2": b"b"})
    fs.merge("b/all", ["b/2", "gs://b/1"])
    assert fs.cat("b/all") == b"ba"


def test_attributes(fs, gcs):
    gcs.put("b", "k", metadata={"kept": "1", "gone": "2"})
    assert fs.setxattrs("b/k", content_type="a/b", gone=None, new="3") == {"kept": "1", "new": "3"}
    assert (fs.getxattr("b/k", "new"), fs.info("b/k")["contentType"]) == ("3", "a/b")


def test_url_leads_to_the_content(fs, gcs):
    gcs.put("b", "d/a b", b"x")
    with urllib.request.urlopen(fs.url("b/d/a b")) as reply:
        assert reply.read() == b"x"


def test_sign(gcs):
    pem = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    key = {"client_email": "a@example.com", "private_key": pem.decode(), "token_uri": gcs.token_url}
    link = GsFileSystem(token=key).sign("b/k", expiration=77)
    assert link.startswith(f"{gcs.url}/b/k?")
    assert "X-Goog-Expires=77" in link


def test_buckets_are_made_and_removed_by_name(gcs):
    fs = GsFileSystem("project", default_location="EU")
    fs.mkdir("new")
    assert fs.buckets == ["b/", "new/"]
    fs.rmdir("new")
    assert fs.buckets == ["b/"]


def test_s3fs_options(s3, moto_url, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"{moto_url}/wrong")
    fs = S3FileSystem(
        key="k",
        secret="s",
        client_kwargs={"endpoint_url": moto_url, "region_name": "us-east-1"},
        config_kwargs={"retries": {"max_attempts": 2}, "max_pool_connections": 5},
        s3_additional_kwargs={"StorageClass": "STANDARD_IA"},
        default_fill_cache=False,
    )
    fs.pipe(f"s3://{s3}/k", b"x", ContentType="a/b", Metadata={"k": "v"})
    info = fs.info(f"{s3}/k")
    assert (info["ContentType"], info["StorageClass"], info["size"]) == ("a/b", "STANDARD_IA", 1)
    assert fs.getxattr(f"{s3}/k", "k") == "v"


def test_s3_info_agrees_with_boto3(s3):
    import boto3

    theirs = boto3.client("s3").put_object(Bucket=s3, Key="k", Body=b"x")
    fs = S3FileSystem()
    assert fs.info(f"{s3}/k")["ETag"] == fs.ls(s3, detail=True)[0]["ETag"] == theirs["ETag"]


def test_s3_versions(s3):
    import boto3

    client = boto3.client("s3")
    client.put_bucket_versioning(Bucket=s3, VersioningConfiguration={"Status": "Enabled"})
    old, _ = (client.put_object(Bucket=s3, Key="k", Body=data) for data in (b"old", b"new"))
    fs, name = S3FileSystem(version_aware=True), f"{s3}/k?versionId={old['VersionId']}"
    assert name in fs.ls(s3, versions=True)
    assert fs.cat(name) == fs.cat_file(f"{s3}/k", version_id=old["VersionId"]) == b"old"
    fs.copy(name, f"{s3}/k")
    assert fs.cat(f"{s3}/k") == b"old"
