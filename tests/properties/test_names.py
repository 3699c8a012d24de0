"""URL and glob parsing, beside simple references."""

import itertools
import posixpath
from fnmatch import fnmatchcase

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tffs
from tffs import errors, matching
from tffs.kit.store.describing import locate
from tffs.plugin import urls

more = settings(max_examples=settings().max_examples * 2)
schemes = st.sampled_from(["gs", "S3", "tffs+gs", "a.b-c"])
odd_text = st.text("ab/.:%2F?#+ \\é\n", max_size=12)
steps = st.lists(st.text("ab.:%?# é", min_size=1, max_size=3), min_size=1, max_size=4)

names = st.text("ab.-]", min_size=1, max_size=3).filter(lambda name: name.strip("."))
paths = st.lists(names, min_size=1, max_size=3).map("/".join)
tokens = st.sampled_from(["a", "b", "-", "*", "*", "?", "[ab]", "[!a]", "[--b]", "[]a]", "[b-a]"])
name_patterns = st.lists(tokens, min_size=1, max_size=3).map("".join) | st.just("**")
patterns = st.lists(name_patterns, min_size=1, max_size=3)


def matches(pattern, path):
    """Both are lists of names. A final `**` needs at least one."""
    if not (pattern and path):
        return not (pattern or path)
    if pattern[0] == "**":
        return (
            matches(pattern[1:], path)
            or matches(pattern[1:], path[1:])
            or matches(pattern, path[1:])
        )
    return fnmatchcase(path[0], pattern[0]) and matches(pattern[1:], path[1:])


@given(schemes, odd_text)
def test_split_leaves_the_path_as_it_is(scheme, path):
    assert urls.split(f"{scheme}://{path}") == (scheme.lower(), path)


@given(st.sampled_from(["/", "./", "a/", " ", "1"]), schemes, odd_text)
def test_scheme_counts_only_at_the_start(start, scheme, rest):
    assert urls.split(path := f"{start}{scheme}://{rest}") == ("file", path)


@given(st.sampled_from(["", "/", "gs://"]), steps, st.sampled_from(["", "/"]))
def test_parent_and_basename_agree_with_posixpath(start, steps, end):
    folder, name = posixpath.split("/".join(steps))
    url = start + "/".join(steps) + end
    assert (urls.parent(url), urls.basename(url)) == (start + posixpath.join(folder, ""), name)


@given(odd_text)
def test_key_is_opaque(key):
    at = locate(url := f"gs://bucket/{key}")
    assert (at.bucket, at.key, str(at)) == ("bucket", key, url)


@given(odd_text, odd_text)
def test_nul_is_refused(before, after):
    with pytest.raises(errors.InvalidArgumentError):
        urls.as_url(f"{before}\0{after}")


@more
@given(st.text("ab-*?[]!", max_size=7), st.lists(st.text("ab-[]!", max_size=3), max_size=8))
def test_any_pattern_for_one_name_agrees_with_fnmatch(pattern, names):
    compiled = matching.compile_pattern(pattern)
    for name in (*names, *"ab-[]!", pattern):
        assert bool(compiled.fullmatch(name)) == fnmatchcase(name, pattern), name


@more
@given(patterns, st.lists(paths, min_size=3, max_size=8))
def test_compiled_pattern_agrees_with_the_reference(pattern, paths):
    compiled = matching.compile_pattern("/".join(pattern))
    for path in paths:
        assert bool(compiled.fullmatch(path)) == matches(pattern, path.split("/")), path


@pytest.mark.parametrize("root", ["file", "gs"], indirect=True)
def test_glob_finds_what_the_reference_matches(root):
    folders = ["a", ".b", "a/a", "a/b-", ".b/ab"]
    files = [
        f + n for f, n in itertools.product(["", *(f + "/" for f in folders)], ["b", "a-", "]"])
    ]
    for folder in folders:
        tffs.makedirs(f"{root}/{folder}")
    for file in files:
        tffs.write_bytes(f"{root}/{file}", b"")

    @given(patterns)
    def check(pattern):
        expected = [
            f"{root}/{path}" for path in folders + files if matches(pattern, path.split("/"))
        ]
        assert tffs.glob("/".join([root, *pattern])) == sorted(expected)

    check()
