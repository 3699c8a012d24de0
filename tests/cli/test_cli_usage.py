"""Help, completion, and command lines that are refused."""

import os
import subprocess
import sys

import pytest

from tffs.cli.app import tffs as group
from tffs.cli.parameters import byte_rate


def imported_by(*arguments):
    script = "import sys; from tffs.cli.app import run; run(sys.argv[1:]); print(*sys.modules)"
    ran = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
    return set(ran.stdout.splitlines()[-1].split())


def test_help_imports_nothing_of_the_core():
    found = {name for name in imported_by("--help") if name.startswith(("tffs", "rich"))}
    assert found == {"tffs", "tffs.cli", "tffs.cli.app"}


def test_a_local_copy_off_a_terminal_imports_nothing_heavy(make):
    make("d", "a")
    assert not {"rich", "pycurl", "google.auth", "botocore"} & imported_by("cp", "-r", "d", "e")
    assert os.listdir("e") == ["a"]


@pytest.mark.parametrize("command", group.list_commands(None))
def test_every_command_has_help_with_an_example(cli, command):
    text = cli("help", command).data.decode()
    assert f"tffs {command}" in text.partition("Example")[2]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("cp -z txt a e", "-z is not supported"),
        ("cp -rP a e", "-P is not supported"),
        ("cp -L log a e", "-L is not supported"),
        ("rsync -y x a e", "-y"),
        ("cp --recursiv a e", "--recursive"),
        ("-D cp a e", "-D"),
        ("rsnyc a e", "did you mean 'rsync'"),
        ("cp a", "too few paths"),
        ("cp -I a e", "a is extra"),
        ("cp - a e", "only source"),
        ("cp --dry-run - e", "--dry-run"),
        ("mv a gs:/b/a", "did you mean gs://b/a?"),
        ("mv a gs//b/a", "did you mean gs://b/a?"),
        ("mv a gs:b/a", "did you mean gs://b/a?"),
        ("cp -m a gs://b/a", "-m goes before the command"),
        ("mv a -", "use cp"),
        ("cp --bandwidth-limit 0 a e", "such as 800K"),
        ("cp --content-type a/b a e", "content type"),
        ("cp a foo://e", "no plugin serves foo://"),
        ("rsync -x *.tmp . e", "not a regular expression"),
        ("cat -r 5-2 a", "not a range"),
        ("-h Bogus:1 cp a e", "Bogus"),
        ("-h Content-Type:a/b rm a", "-h applies only"),
        ("-o Boto:proxy=x cp a e", "Boto:proxy is not supported"),
        ("-o gs:tokn=anon ls gs://b", "did you mean 'token'"),
    ],
)
def test_a_refusal_is_one_line_and_nothing_is_done(cli, make, arguments, said):
    make(".", "a")
    assert said in cli(*arguments.split(), status=1).err.splitlines()[0]
    assert os.listdir() == ["a"]


@pytest.mark.parametrize("arguments", [("rm", "-r", ""), ("rsync", "-d", "", "e"), ("cp", "a", "")])
def test_an_empty_path_is_refused(cli, arguments):
    assert "cannot be empty" in cli(*arguments, status=1).err


def test_gsutils_tuning_is_accepted_with_a_notice(cli, make):
    make(".", "a")
    assert "not needed" in cli("-o", "GSUtil:parallel_thread_count=9", "cp", "a", "e").err


def test_quiet_reports_only_failures(cli, make):
    make(".", "a")
    assert cli("-q", "cp", "a", "e").err == ""
    assert cli("cp", "-q", "gone", "e", status=1).err == "tffs: gone: No such file or directory\n"


@pytest.mark.parametrize(
    ("text", "rate"), [("100", 100), ("50M", 50 << 20), ("1.5 kB/s", 1536), ("2GiB", 2 << 30)]
)
def test_rates(text, rate):
    assert byte_rate(text) == rate


@pytest.mark.parametrize(
    ("words", "offer"),
    [("tffs rs", "plain,rsync"), ("tffs cp --no-c", "plain,--no-clobber"), ("tffs ls d", "file,d")],
)
def test_completion(process, words, offer):
    asked = {"COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
    assert process(env={"_TFFS_COMPLETE": "bash_complete", **asked}).lines == [offer]


def test_the_completion_script_calls_back(cli):
    assert b"_TFFS_COMPLETE=zsh_complete" in cli("completion", "zsh").data
