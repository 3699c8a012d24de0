"""The commands that only look, and gsutil's formats for what they see."""

import json
import os
import re
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from tffs.testing.emulator import Fault


@pytest.fixture
def bucket(gcs, make):
    make("gs://b", "a.txt", "d/b.txt", "d/e/f/c.log", "z")
    return gcs


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("@", "@/a.txt|@/z|@/d/"),
        ("@/d", "@/d/b.txt|@/d/e/"),
        ("@/d/", "@/d/b.txt|@/d/e/"),
        ("@/z @/a.txt", "@/z|@/a.txt"),
        ("-d @/d", "@/d/"),
        ("-d @/*", "@/a.txt|@/d/|@/z"),
        ("@/[a-d]*", "@/a.txt||@/d/:|@/d/b.txt|@/d/e/"),
        ("@/**", "@/a.txt|@/d/b.txt|@/d/e/f/c.log|@/z"),
        ("@/**.txt", "@/a.txt|@/d/b.txt"),
        ("@/?/*.txt", "@/d/b.txt"),
        ("-r @/d", "@/d/:|@/d/b.txt||@/d/e/:||@/d/e/f/:|@/d/e/f/c.log"),
    ],
)
@pytest.mark.parametrize("scheme", ["file", "gs"])
def test_ls(cli, place, make, scheme, arguments, expected):
    make(top := place(scheme), "a.txt", "d/b.txt", "d/e/f/c.log", "z")
    found = cli("ls", *arguments.replace("@", top).split()).lines
    assert found == expected.replace("@", top).split("|")


def test_ls_r_gives_a_buckets_own_files_first(cli, bucket):
    found = cli("ls", "-r", "gs://b").lines
    assert found[:4] == ["gs://b/a.txt", "gs://b/z", "", "gs://b/d/:"]


def test_ls_r_gives_each_file_once_across_pages(cli, gcs):
    gcs.create_bucket("paged", page_size=2)
    names = ["a", "d/a", "d/e/a", "d/e/b", "d/z", "z"]
    gcs.seed("paged", names, 1)
    found = [line for line in cli("ls", "-r", "gs://paged").lines if line and line[-1] != ":"]
    assert sorted(found) == [f"gs://paged/{name}" for name in names]


def test_ls_l(cli, gcs):
    gcs.seed("b", ["d/x", "k"], 6190979)
    created = gcs.resource("b", "k")["timeCreated"][:19]
    assert cli("ls", "-l", "gs://b").lines == [
        f"   6190979  {created}Z  gs://b/k",
        " " * 33 + "gs://b/d/",
        "TOTAL: 1 objects, 6190979 bytes (5.9 MiB)",
    ]
    assert cli("ls", "-lh", "gs://b/k").lines[0].startswith("   5.9 MiB  ")


def test_ls_shows_a_file_and_the_folder_of_the_same_name(cli, gcs, make):
    make("gs://b", "e", "e/y")
    assert cli("ls", "gs://b/e").lines == ["gs://b/e", "", "gs://b/e/:", "gs://b/e/y"]


def test_an_empty_bucket_lists_as_nothing(cli, gcs):
    assert cli("ls", "gs://b").data == b""


@pytest.mark.parametrize("command", ["ls", "du", "stat", "cat", "hash", "rm"])
@pytest.mark.parametrize("url", ["gs://b/none", "gs://b/none*", "gs://none/k"])
def test_no_match_is_a_failure_that_names_the_url(cli, bucket, command, url):
    result = cli(command, url, status=1)
    assert url in result.err
    assert result.data == b""


def test_a_listing_that_breaks_off_gives_what_it_had_and_fails(cli, gcs):
    gcs.create_bucket("paged", page_size=2)
    gcs.seed("paged", list("abcd"), 1)
    gcs.inject(Fault(403, match="pageToken"))
    assert cli("ls", "gs://paged/**", status=1).lines == ["gs://paged/a", "gs://paged/b"]


def test_a_pipe_gets_names_byte_for_byte(cli, make):
    make("d", os.fsdecode(b"\x1b[2J\xff"))
    assert cli("ls", "d").data == b"d/\x1b[2J\xff\n"


@pytest.mark.parametrize("command", ["ls", "stat", "du"])
def test_json_has_url_and_size(cli, bucket, command):
    found = map(json.loads, cli(command, "--json", "gs://b/**.txt").lines)
    assert [(o["url"], o["size"]) for o in found] == [("gs://b/a.txt", 5), ("gs://b/d/b.txt", 7)]


def test_json_of_a_tree_has_no_headings_or_total(cli, bucket):
    assert len([json.loads(line) for line in cli("ls", "-rl", "--json", "gs://b").lines]) == 4


def test_du_sums_each_folder_after_its_contents(cli, bucket):
    assert cli("du", "-c", "gs://b/d", "gs://b/z").lines == [
        "7            gs://b/d/b.txt",
        "11           gs://b/d/e/f/c.log",
        "11           gs://b/d/e/f/",
        "11           gs://b/d/e/",
        "18           gs://b/d/",
        "1            gs://b/z",
        "19           total",
    ]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], b"24           gs://b\n"),
        (["-h0"], b"24 B         gs://b\0"),
        (["-e", "*.txt"], b"12           gs://b\n"),
        (["-e", "*.txt", "-X", "list"], b"1            gs://b\n"),
    ],
)
def test_du_s(cli, bucket, flags, expected):
    Path("list").write_bytes(b"\xef\xbb\xbf*.log\r\n\r\n")
    assert cli("du", "-s", *flags, "gs://b/").data == expected


def test_du_a_counts_past_versions(cli, gcs):
    gcs.create_bucket("v", versioned=True)
    for data in (b"one", b"three"):
        gcs.put("v", "d/k", data)
    assert cli("du", "-sa", "gs://v").lines == ["8            gs://v"]


@pytest.mark.parametrize("command", [["stat"], ["ls", "-L"]])
def test_a_description_has_gsutils_labels(cli, gcs, command):
    cli("-h", "x-goog-meta-who:me", "cp", "-", "gs://b/k.txt", stdin=b"123456789")
    found = cli(*command, "gs://b/k.txt").lines
    assert found[0] == "gs://b/k.txt:"
    assert re.fullmatch(r"    Creation time: {10}\w{3}, \d\d \w{3} \d{4} [\d:]{8} GMT", found[1])
    assert {
        "    Content-Length:         9",
        "    Content-Type:           text/plain",
        "        who:                me",
        "    Hash (crc32c):          4waSgw==",
        f"    Generation:             {gcs.resource('b', 'k.txt')['generation']}",
    } <= set(found)


@pytest.mark.parametrize(("name", "status"), [("z", 0), ("*.txt", 0), ("none", 1), ("d", 1)])
def test_quiet_stat_answers_by_status_alone(cli, bucket, name, status):
    assert cli("-q", "stat", f"gs://b/{name}", status=status) == (status, b"", "")


def test_quiet_stat_does_not_pass_off_an_outage_as_absence(cli, bucket):
    bucket.inject(Fault(503))
    assert "503" in cli("-q", "stat", "gs://b/z", status=1).err


@pytest.mark.parametrize(
    ("span", "expected"),
    [("0-0", "a"), ("1-3", ".tx"), ("2-", "txt"), ("-2", "xt"), ("-9", "a.txt"), ("9-20", "")],
)
def test_cat_ranges_include_their_end(cli, bucket, span, expected):
    assert cli("cat", "-r", span, "gs://b/a.txt").data == expected.encode()


def test_cat_h_heads_each_file(cli, bucket):
    expected = b"==> gs://b/a.txt <==\na.txt\n==> gs://b/d/b.txt <==\nd/b.txt"
    assert cli("cat", "-h", "gs://b/**.txt").data == expected


def test_cat_keeps_the_order_and_goes_on_past_a_failure(cli, gcs, make):
    make("gs://b", *(names := [f"{n:02}" for n in range(50)]))
    gcs.inject(Fault(403, match="/o/07"))
    names.remove("07")
    assert cli("cat", "gs://b/*", "-", stdin=b"!", status=1).lines == ["".join(names) + "!"]


@pytest.mark.parametrize("scheme", ["file", "gs", "s3"])
def test_hash_gives_the_standard_check_values(cli, place, make, scheme):
    make(top := place(scheme), "123456789")
    assert cli("hash", "-hcm", f"{top}/*").lines == [
        f"Hashes [hex] for {top}/123456789:",
        "\tHash (crc32c):\t\te3069283",
        "\tHash (md5):\t\t25f9e794323b453885f5181f1b624d0b",
    ]


def test_hash_downloads_an_object_only_for_an_md5_that_was_asked_for(cli, gcs):
    gcs.seed("b", ["k"], 10)
    assert cli("hash", "gs://b/k").lines[1:] == [
        f"\tHash (crc32c):\t\t{gcs.resource('b', 'k')['crc32c']}"
    ]
    assert not gcs.requests("GET", "alt=media")
    assert "md5" in cli("hash", "-m", "gs://b/k").lines[1]


def test_a_refusal_says_whose_credentials_were_used(cli, bucket, key_file):
    bucket.require_auth(["list"])
    error = cli("-o", f"gs:token={key_file}", "cat", "gs://b/z", status=1).err
    assert "robot@example.test" in error
    assert key_file in error


@pytest.fixture
def key_file(gcs):
    from cryptography.hazmat.primitives import serialization as s
    from cryptography.hazmat.primitives.asymmetric import rsa

    key = rsa.generate_private_key(65537, 2048)
    pem = key.private_bytes(s.Encoding.PEM, s.PrivateFormat.PKCS8, s.NoEncryption()).decode()
    account = {"type": "service_account", "client_email": "robot@example.test"}
    Path("key.json").write_text(
        json.dumps(account | {"private_key": pem, "token_uri": gcs.token_url})
    )
    return "key.json"


def test_signurl_prints_gsutils_table(cli, gcs, key_file):
    heading, row = cli("signurl", "-d", "10m", "-m", "put", key_file, "gs://b/k").lines
    url, method, _, link = row.split("\t")
    assert (heading, url, method) == ("URL\tHTTP Method\tExpiration\tSigned URL", "gs://b/k", "PUT")
    assert parse_qs(urlsplit(link).query)["X-Goog-Expires"] == ["600"]
    assert "robot%40example.test" in link


def test_signurl_names_a_missing_key_file(cli, gcs):
    assert "key file nokey" in cli("signurl", "nokey", "gs://b/k", status=1).err


@pytest.mark.parametrize("command", ["ls", "du", "stat"])
def test_a_mistyped_bucket_is_named_as_the_cause(cli, gcs, command):
    assert "the bucket does not exist" in cli(command, "gs://typo/k", status=1).err
    assert "No URLs matched" in cli(command, "gs://b/k", status=1).err
