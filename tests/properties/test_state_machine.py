"""Random operations on each plugin, beside a dict."""

import itertools

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

import tffs
from tffs import errors
from tffs.testing import Fault

# No file is named as a folder is, since what that means differs between disks and buckets.
FOLDERS = ("d/", "d/e/", "d e+/")
NAMES = [folder + name for folder in ("", *FOLDERS) for name in ("d.x", "é%2F#*")]
names, folders, contents = st.sampled_from(NAMES), st.sampled_from(FOLDERS), st.binary(max_size=20)
bounds = st.integers(-25, 25)


class Files(RuleBasedStateMachine):
    def __init__(self, root):
        super().__init__()
        self.root, self.model = root + "/", {}

    def url(self, name):
        return self.root + name

    def target(self, name):
        tffs.makedirs(self.url(name).rpartition("/")[0])
        return self.url(name)

    def existing(self, index):
        return sorted(self.model)[index % len(self.model)] if self.model else None

    def found(self, folder=""):
        entries = tffs.scan(self.url(folder), recursive=True)
        return [(url.removeprefix(self.root), stat.size) for url, stat in entries]

    def expected(self, folder=""):
        return sorted((n, len(data)) for n, data in self.model.items() if n.startswith(folder))

    @initialize(files=st.dictionaries(names, contents, min_size=2, max_size=4))
    def start(self, files):
        for name, data in files.items():
            self.write(name, data)

    @rule(name=names, data=contents)
    def write(self, name, data):
        tffs.write_bytes(self.target(name), data)
        self.model[name] = data

    @rule(name=names, data=contents)
    def create(self, name, data):
        try:
            tffs.write_bytes(self.target(name), data, exclusive=True)
        except errors.AlreadyExistsError:
            assert name in self.model
        else:
            assert name not in self.model
            self.model[name] = data

    @rule(name=names, data=contents)
    def append(self, name, data):
        with tffs.open(self.target(name), "ab") as file:
            file.write(data)
        self.model[name] = self.model.get(name, b"") + data

    @rule(name=names, data=contents)
    def abandon(self, name, data):
        with pytest.raises(KeyError), tffs.open(self.target(name), "wb") as file:
            file.write(data)
            file.flush()
            raise KeyError

    @rule(name=names, start=bounds, stop=st.none() | bounds)
    def read(self, name, start, stop):
        try:
            found = tffs.read_bytes(self.url(name), start, stop)
        except errors.NotFoundError:
            assert name not in self.model
        else:
            assert found == self.model[name][start:stop]

    @rule(name=names)
    def remove(self, name):
        try:
            tffs.remove(self.url(name))
        except errors.NotFoundError:
            assert name not in self.model
        else:
            del self.model[name]

    @rule(index=st.integers(0, 7), name=names, move=st.booleans())
    def transfer(self, index, name, move):
        if (source := self.existing(index)) not in (None, name):
            (tffs.move if move else tffs.copy)(self.url(source), self.target(name))
            self.model[name] = self.model.pop(source) if move else self.model[source]

    @rule(folder=folders)
    def remove_folder(self, folder):
        tffs.remove(self.url(folder), recursive=True, missing_ok=not self.expected(folder))
        self.model = {n: data for n, data in self.model.items() if not n.startswith(folder)}

    @rule()
    def sync_folder(self):
        if self.expected("d/"):
            tffs.sync(self.url("d"), self.url("d e+"), delete=True, checksum=True)
            kept = {n: data for n, data in self.model.items() if not n.startswith("d e+/")}
            self.model = kept | {"d e+" + n[1:]: d for n, d in kept.items() if n.startswith("d/")}

    @rule(folder=folders)
    def list_folder(self, folder):
        if expected := self.expected(folder):
            assert self.found(folder) == expected

    def teardown(self):
        if self.model:
            assert self.found() == self.expected()
            assert list(tffs.read_many(map(self.url, self.model))) == list(self.model.values())


def explore(root):
    places = (f"{root}/{number}" for number in itertools.count())
    quick = settings(max_examples=settings().max_examples // 10, stateful_step_count=20)
    run_state_machine_as_test(lambda: Files(next(places)), settings=quick)


# Not on fake-gcs-server, which ignores the preconditions that appends and deletes rely on.
@pytest.mark.parametrize("root", ["file", "ram", "gs", "gs-hierarchical", "s3"], indirect=True)
def test_plugin_agrees_with_the_model(root, quick_retries):
    explore(root)


@pytest.mark.parametrize("root", ["gs", "gs-hierarchical"], indirect=True)
def test_faults_change_no_result(root, gcs):
    for action in (500, 503, "reset", "lost-reply", "cut"):
        gcs.inject(Fault(action, chance=0.03))
    for action in ("empty-page", "short-page", "ignore-range"):
        gcs.inject(Fault(action, chance=0.1))
    explore(root)
    assert gcs.stats().faults > 20
