"""Whatever the names, ranges cover each one once."""

import pytest
from scale.rig import skewed_names

from tffs.cluster import ranges
from tffs.plugin import Query
from tffs.transfer import Rules
from tffs.transfer.trees import EVERYTHING

SHAPES = {
    "skewed": skewed_names(3000),
    "hashed": sorted(f"{n * 2654435761 % 2**32:08x}" for n in range(3000)),
    "nested": ["a" * n for n in range(1, 900)],
    "wide": [chr(0x4E00 + 7 * n) + "😀" * (n % 3) for n in range(2000)],
}


def pieces(source, rules, target="gs://b/dst"):
    tree, waiting, found = ranges.Tree(source, target, sync=True), [EVERYTHING], []
    while waiting:
        division = ranges.divide(tree, waiting.pop(), rules, 0, 4)
        found += division.pieces
        waiting += division.rest
    return found


def within(piece, names):
    return list(filter(Query(start=piece.keys[0], end=piece.keys[1]).admits, names))


@pytest.mark.parametrize("shape", SHAPES)
def test_each_name_is_in_one_small_piece(gcs, monkeypatch, shape):
    monkeypatch.setattr(ranges, "_FRONT_WEIGHT", 150)
    gcs.seed("b", [f"src/{name}" for name in SHAPES[shape]])
    held = [within(piece, SHAPES[shape]) for piece in pieces("gs://b/src", Rules(recursive=True))]
    assert sorted(name for names in held for name in names) == SHAPES[shape]
    assert max(map(len, held)) <= ranges.LEAST_WEIGHT


def test_large_files_get_a_piece_each(gcs):
    gcs.seed("b", [f"src/{n}" for n in range(6)], 64 << 20)
    assert [piece.files for piece in pieces("gs://b/src", Rules(recursive=True))] == [1] * 6


def test_extra_files_are_shared_out_too(gcs):
    gcs.seed("b", ["src/one", *(f"dst/{name}" for name in SHAPES["hashed"])])
    found = pieces("gs://b/src", Rules(recursive=True, delete=True))
    assert max(len(within(piece, SHAPES["hashed"])) for piece in found) < 100
