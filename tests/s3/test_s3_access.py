"""Credentials, regions, endpoints and signed links."""

import datetime
import json
import logging
import ssl
import sys
import threading
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest
import trustme
from botocore.credentials import ProcessProvider

import tffs
from tffs import errors
from tffs.dispatch import registry
from tffs_s3.settings import Settings

FOUND = 200, {"etag": '"e"'}, b"data"
SECRETS = {"key": "AKIAEXAMPLE12345WXYZ", "secret": "hush-secret", "token": "hush-token"}


def signed_by(request):
    """The access key and the region."""
    scope = request.headers["authorization"].partition("Credential=")[2].split("/")
    return scope[0], scope[2]


@pytest.fixture
def no_keys(monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    monkeypatch.setenv("BOTO_CONFIG", "/dev/null")


@pytest.fixture
def config(tmp_path, monkeypatch):
    """The path of the AWS config file."""
    monkeypatch.setenv("AWS_CONFIG_FILE", str(path := tmp_path / "config"))
    return path


@pytest.fixture
def issuer(no_keys, config, monkeypatch):
    """A credential_process whose nth run gives the key `keyN`. `runs` names each one's thread."""

    class Process:
        returncode, runs, expiry = 0, [], None

        def __init__(self, *_, **__):
            self.runs.append(threading.current_thread().name)

        def communicate(self):
            keys = {"AccessKeyId": f"key{len(self.runs)}", "SecretAccessKey": "s", "Version": 1}
            return json.dumps(keys | {"Expiration": self.expiry}).encode(), b""

    init = ProcessProvider.__init__
    monkeypatch.setattr(ProcessProvider, "__init__", lambda *a, **k: init(*a, **k, popen=Process))
    config.write_text("[default]\ncredential_process = issuer\n")
    return Process


def in_minutes(minutes):
    return (datetime.datetime.now(datetime.UTC) + datetime.timedelta(minutes=minutes)).isoformat()


def test_a_wrong_secret_is_refused_by_a_server_that_checks(signed_s3):
    with pytest.raises(errors.UnauthenticatedError, match=r"SignatureDoesNotMatch.*the options"):
        tffs.filesystem("s3", key="testing", secret="wrong").read_bytes(f"s3://{signed_s3}/k")


def test_one_who_may_only_read_can_read(signed_s3):
    tffs.write_bytes(url := f"s3://{signed_s3}/k", data := bytes(3 << 20))
    reader = tffs.filesystem("s3", key="reader", secret="testing")
    with reader.open(url, "rb") as file:
        assert file.read() == data
    with pytest.raises(errors.PermissionDeniedError, match="ending in ader, from the options"):
        reader.write_bytes(url, b"")


def test_public_data_reads_with_no_credentials(script, boto, s3, url, no_keys):
    boto.put_object(Bucket=s3, Key="k", Body=b"open", ACL="public-read")
    assert tffs.read_bytes(url) == b"open"
    assert "authorization" not in script.log[0].headers


def test_anon_sends_no_credentials(script, url):
    script.on("GetObject", FOUND)
    tffs.filesystem("s3", anon=True).read_bytes(url)
    assert "authorization" not in script.log[0].headers


def test_a_refusal_says_that_no_credentials_were_found(signed_s3, no_keys):
    with pytest.raises(errors.PermissionDeniedError, match=r"none were found.*aws configure"):
        tffs.read_bytes(f"s3://{signed_s3}/k")


def test_a_profile_gives_keys_region_and_endpoint(script, url, config, monkeypatch):
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    monkeypatch.delenv("AWS_DEFAULT_REGION")
    config.write_text(
        "[profile work]\naws_access_key_id = workkey\naws_secret_access_key = s\n"
        f"region = eu-north-1\nendpoint_url = {script.url}\n"
    )
    assert Settings({"profile": "work"}).endpoint == script.url
    script.on("GetObject", script.error(403, "AccessDenied"))
    with pytest.raises(errors.PermissionDeniedError, match="config file for the profile 'work'"):
        tffs.filesystem("s3", profile="work").read_bytes(url)
    assert signed_by(script.log[0]) == ("workkey", "eu-north-1")


@pytest.mark.parametrize("line", ["credential_process = false", "region = us-east-1"])
def test_a_broken_profile_does_not_turn_anonymous(script, url, config, line):
    config.write_text(f"[profile work]\n{line}\n")
    with pytest.raises(errors.UnauthenticatedError, match="profile 'work'"):
        tffs.filesystem("s3", profile="work").read_bytes(url)
    assert script.log == []


def test_expired_credentials_are_replaced_once_for_all_threads(script, url, issuer):
    issuer.expiry, expired = in_minutes(60), script.error(400, "ExpiredToken")
    script.always("GetObject", lambda r: expired if signed_by(r)[0] == "key1" else FOUND)
    with ThreadPoolExecutor(32) as pool:
        assert set(pool.map(tffs.read_bytes, [url] * 32)) == {b"data"}
    assert len(issuer.runs) == 2
    assert "tffs-loop" not in issuer.runs


def test_credentials_are_renewed_before_they_expire(script, url, issuer, monkeypatch):
    monkeypatch.setattr("tffs_s3.auth._RECHECK_SECONDS", 0)
    issuer.expiry = in_minutes(5)
    script.always("GetObject", FOUND)
    for _ in range(2):
        tffs.read_bytes(url)
    assert signed_by(script.log[0]) != signed_by(script.log[1])
    assert "tffs-loop" not in issuer.runs


def test_an_instance_role_is_used_though_its_source_fails_once(
    script, new_script, url, no_keys, monkeypatch
):
    role = {
        "AccessKeyId": "role",
        "SecretAccessKey": "s",
        "Token": "t",
        "Expiration": in_minutes(60),
    }
    metadata = new_script()
    metadata.always("PutObject", (200, {}, b"session"))
    for reply in ((503, {}, b""), (200, {}, b"name"), (200, {}, json.dumps(role).encode())):
        metadata.on("GetObject", reply)
    monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", metadata.url)
    monkeypatch.delenv("AWS_EC2_METADATA_DISABLED")
    script.on("GetObject", script.error(403, "AccessDenied"))
    with pytest.raises(errors.PermissionDeniedError, match="role, from the instance's role"):
        tffs.read_bytes(url)


def test_no_secret_shows_in_logs_errors_or_reprs(script, url, caplog):
    caplog.set_level(logging.DEBUG)
    echo = {"CanonicalRequest": SECRETS["token"], "AWSAccessKeyId": SECRETS["key"]}
    script.always("GetObject", script.error(403, "SignatureDoesNotMatch", **echo))
    client = tffs.filesystem("s3", **SECRETS)
    with pytest.raises(errors.UnauthenticatedError, match="ending in WXYZ") as caught:
        client.read_bytes(url)
    client.resolve(url).sign_url(url, 60)
    assert script.log[0].headers["x-amz-security-token"] == SECRETS["token"]
    shown = f"{caplog.text} {caught.value!r} {client!r} {client.resolve(url)!r}"
    assert "GET" in caplog.text
    assert not [secret for secret in SECRETS.values() if secret in shown]


def test_two_identities_share_no_cached_bytes(script, url):
    tffs.write_bytes(url, bytes(2 << 20))
    with tffs.open(url, "rb") as file:
        file.seek(3 << 19)
        file.read(10)
    script.on("GetObject", script.forward)
    script.always("GetObject", script.error(403, "AccessDenied"))
    with tffs.filesystem("s3", **SECRETS).open(url, "rb") as file:
        file.seek(3 << 19)
        with pytest.raises(errors.PermissionDeniedError):
            file.read(10)


@pytest.mark.parametrize(
    ("status", "code", "where"),
    [
        (301, "PermanentRedirect", {"headers": {"x-amz-bucket-region": "eu-west-2"}}),
        (307, "TemporaryRedirect", {"headers": {"x-amz-bucket-region": "eu-west-2"}}),
        (400, "AuthorizationHeaderMalformed", {"Region": "eu-west-2"}),
        (400, "IllegalLocationConstraintException", {}),
    ],
)
@pytest.mark.parametrize("call", [tffs.read_bytes, tffs.stat])
def test_the_buckets_region_is_learnt_once(script, url, status, code, where, call):
    wrong = script.error(status, code, **where)
    script.always("HeadBucket", (403, {"x-amz-bucket-region": "eu-west-2"}, b""))
    script.always("*", lambda request: FOUND if signed_by(request)[1] == "eu-west-2" else wrong)
    call(url)
    call(url)
    regions = [signed_by(request)[1] for request in script.log if request.op != "HeadBucket"]
    assert regions == ["us-east-1", "eu-west-2", "eu-west-2"]


@pytest.mark.parametrize("region", ["eu-west-2", "127.0.0.1/", ""])
def test_a_redirect_never_leads_to_another_host(script, new_script, url, region):
    other = new_script()
    headers = {"location": other.url, "x-amz-bucket-region": region}
    script.always("*", script.error(307, "TemporaryRedirect", headers, Endpoint=other.url))
    with pytest.raises(errors.FailedPreconditionError, match="redirects"):
        tffs.read_bytes(url)
    assert other.log == []


@pytest.mark.parametrize(
    ("bucket", "region", "setting", "expected"),
    [
        ("data", "eu-west-2", "", "data.s3.eu-west-2.amazonaws.com"),
        ("a.b.c", "eu-west-2", "", "s3.eu-west-2.amazonaws.com/a.b.c"),
        ("data", "cn-north-1", "", "data.s3.cn-north-1.amazonaws.com.cn"),
        ("", "us-east-1", "", "s3.us-east-1.amazonaws.com"),
        ("data", "us-east-2", "use_fips_endpoint = true", "data.s3-fips.us-east-2.amazonaws.com"),
        ("data", "us-east-2", "s3 =\n addressing_style = path", "s3.us-east-2.amazonaws.com/data"),
        (
            *("data", "us-east-2", "s3 =\n use_dualstack_endpoint = true"),
            "data.s3.dualstack.us-east-2.amazonaws.com",
        ),
        ("data", "auto", "endpoint_url = https://s3.test:443/", "s3.test/data"),
    ],
)
def test_where_requests_would_go(config, monkeypatch, bucket, region, setting, expected):
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    config.write_text(f"[default]\n{setting}\n")
    route = Settings({}).route(bucket, region)
    assert route.origin + route.path == f"https://{expected}"


def test_the_endpoint_for_s3_comes_before_the_general_one(script, new_script, url, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", (own := new_script()).url)
    tffs.write_bytes(url, b"")
    assert (len(own.log), len(script.log)) == (1, 0)


def test_aws_ca_bundle_is_trusted(new_script, url, stored, tmp_path, monkeypatch):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(bundle := str(tmp_path / "ca.pem"))
    endpoint = new_script(tls).url
    with pytest.raises(errors.FailedPreconditionError, match="not trusted"):
        tffs.filesystem("s3", endpoint_url=endpoint, retries=0).write_bytes(url, b"data")
    monkeypatch.setenv("AWS_CA_BUNDLE", bundle)
    tffs.filesystem("s3", endpoint_url=endpoint).write_bytes(url, b"data")
    assert stored() == b"data"


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"regoin": "x"}, "did you mean 'region'"),
        ({"key": "k"}, "not key alone"),
        ({"anon": True, "profile": "p"}, "not anon and profile"),
        ({"key": "k", "secret": "hush\n"}, "secret must be one line"),
        ({"profile": "absent"}, "absent"),
        ({"region": "a/b"}, "not the name of a region"),
        ({"endpoint_url": "127.0.0.1:1"}, "must look like"),
        ({"endpoint_url": "http://user:hush@127.0.0.1:1"}, "must look like"),
    ],
)
def test_bad_options_are_refused(options, said):
    with pytest.raises(errors.InvalidArgumentError, match=said) as caught:
        tffs.filesystem("s3", **options).stat("s3://b/k")
    assert "hush" not in str(caught.value)


@pytest.mark.parametrize(
    ("bucket", "error"),
    [("a?b", errors.InvalidArgumentError), ("a--use1-az4--x-s3", errors.UnimplementedError)],
)
def test_buckets_that_cannot_work_are_refused(script, bucket, error):
    with pytest.raises(error):
        tffs.read_bytes(f"s3://{bucket}/k")
    assert script.log == []


def test_without_botocore_the_error_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "botocore.session", None)
    with pytest.raises(errors.UnimplementedError, match=r"pip install 'tffs-io\[s3\] @ git"):
        tffs.read_bytes("s3://b/k")


def test_signed_links_work_for_their_method_and_name_only(signed_s3):
    url = f"s3://{signed_s3}/a b+é?&"
    put, get = (registry.resolve(url).sign_url(url, 60, method=verb) for verb in ("PUT", "GET"))
    upload = urllib.request.Request(put, b"data", {"content-type": "a/b"}, method="PUT")
    urllib.request.urlopen(upload).close()
    with urllib.request.urlopen(get) as reply:
        assert reply.read() == b"data"
    for wrong in (put, get.replace("a%20b", "a%20c")):
        with pytest.raises(urllib.error.HTTPError, match="403"):
            urllib.request.urlopen(wrong)


def test_a_link_is_signed_for_the_buckets_region(script, url):
    script.on("HeadBucket", (301, {"x-amz-bucket-region": "eu-west-2"}, b""))
    assert "%2Feu-west-2%2Fs3%2F" in registry.resolve(url).sign_url(url, 60)


def test_signing_needs_credentials(url):
    with pytest.raises(errors.FailedPreconditionError, match="anon=True"):
        tffs.filesystem("s3", anon=True).resolve(url).sign_url(url, 60)
