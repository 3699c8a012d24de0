"""`tffs cp` and `tffs mv`."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import click

from tffs import errors
from tffs.cli import piping, transfers
from tffs.cli.parameters import always_on, flag, together, url_argument
from tffs.cli.pathlists import given_paths
from tffs.cli.reporting import Reporter, reporting
from tffs.cli.session import Session, is_wild, with_session
from tffs.jobs import Job
from tffs.plugin import urls
from tffs.transfer import Action, Rules, Step, Summary, naming
from tffs.transfer.folders import TargetFolders
from tffs.transfer.planning import Source

_CHECKED_FIRST = 1000
"""Up to this many sources are checked for clashing names before any is copied."""

_shared_options = together(
    transfers.recursive_flag,
    flag("-n", "--no-clobber", help="Skip files that the target already has."),
    transfers.stdin_flag,
    always_on("-c", "--continue-on-error"),
    flag("--dry-run", help="Print what would be done, and change nothing."),
    transfers.copying_options,
    url_argument("paths", nargs=-1, required=True, metavar="SOURCE... TARGET"),
)


@click.command()
@_shared_options
@transfers.scheduler_option
@with_session(writes=True)
def cp_command(session: Session, /, **arguments: Any) -> None:
    """Copy files and folders between any two schemes. `-` is standard input or output.

    Sources go into TARGET if it ends in a slash, if it is a folder, or if there are several.
    Otherwise the one source takes the name TARGET.

    \b
    Examples:
      tffs cp report.pdf gs://bucket/reports/
      tffs cp -r gs://bucket/photos .
      tffs cp 'gs://bucket/logs/**.gz' s3://archive/logs/
      find . -name '*.csv' | tffs cp -I gs://bucket/tables/
      tar c src | tffs cp - gs://bucket/src.tar
    """
    _transfer(session, move=False, **arguments)


@click.command()
@_shared_options
@with_session(writes=True)
def mv_command(session: Session, /, **arguments: Any) -> None:
    """Move files and folders, named as by cp. A source goes only once its copy is confirmed.

    \b
    Examples:
      tffs mv gs://bucket/draft.txt gs://bucket/final.txt
      tffs mv results gs://bucket/runs/
    """
    arguments["recursive"] = True
    _transfer(session, move=True, **arguments)


def _transfer(
    session: Session,
    *,
    paths: tuple[str, ...],
    from_stdin: bool,
    no_clobber: bool,
    verbose: bool,
    scheduler: str | None = None,
    **flags: Any,
) -> None:
    named, target = paths[:-1], transfers.folder_meant(session, paths[-1])
    rules = transfers.rules(session, target, flags, existing="skip" if no_clobber else "replace")
    given = given_paths(session, named, from_stdin)
    if piping.STREAM in paths:
        _check_streaming(rules, scheduler, several=len(named) > 1 and piping.STREAM in named)
    if target == piping.STREAM:
        piping.print_files(session, given, rate=rules.bandwidth_limit)
        return
    if from_stdin or len(named) > 1:
        target = urls.as_folder(target)
    with reporting(session, rules, "move" if rules.move else "copy", verbose) as reporter:
        if named == (piping.STREAM,):
            _copy_stream(session, rules, reporter, piping.STREAM, target)
        elif len(named) == 1 and not rules.move and session.split_version(named[0])[1]:
            _copy_version(session, rules, reporter, named[0], target)
        else:
            job = Job(session.resolve, rules, reporter, scheduler, reporter.lists_steps)
            job.copy(_sources(session, given, target, rules.move), target)


def _sources(session: Session, paths: Iterable[str], target: str, move: bool) -> Iterable[Source]:
    """A list, which is checked before anything is done, unless they are many and safe to stream."""
    keeps_metadata = session.resolve(target).plugin.flat_keys
    named = transfers.sources(session, paths, "full" if keeps_metadata else "sizes")
    found = (_without_version(session, source) for source in named)
    first = list(itertools.islice(found, _CHECKED_FIRST))
    if len(first) < _CHECKED_FIRST:
        return first
    # A line of standard input that has yet to be read could name anything.
    if isinstance(paths, Sequence) and _can_stream(session, paths, target, move):
        return itertools.chain(first, found)
    return [*first, *found]


def _can_stream(session: Session, paths: Sequence[str], target: str, move: bool) -> bool:
    # Local links, and sources inside one another, make the order of a move matter.
    if move and not (len(paths) == 1 and session.resolve(paths[0]).plugin.flat_keys):
        return False
    folder = session.resolve(target).real_name(target)
    return not any(_may_reach(session, path, folder) for path in paths)


def _may_reach(session: Session, path: str, folder: str) -> bool:
    """Whether `path` can name files in `folder`, which a copy could replace before it sees them."""
    fixed = "/".join(itertools.takewhile(lambda name: not is_wild(name), path.split("/")))
    wild = path[len(fixed) :].lstrip("/")
    start = fixed + "/" if path.startswith(fixed + "/") else fixed or "."
    try:
        source = session.resolve(start).real_name(start)
    except OSError:
        return False  # The copy itself will say what is wrong.
    descends = "/" in wild or "**" in wild
    return naming.is_within(source, folder) or (descends and naming.is_within(folder, source))


def _without_version(session: Session, source: Source) -> Source:
    url, known = source
    if known is None and session.split_version(url)[1]:
        return url, errors.UnimplementedError(f"{url}: a version must be the only source of a cp")
    return source


def _check_streaming(rules: Rules, scheduler: str | None, several: bool) -> None:
    if rules.move:
        raise click.UsageError("mv cannot take `-`; use cp")
    if several:
        raise click.UsageError("`-` must be the only source")
    unfit = {
        "-r": rules.recursive,
        "--dry-run": rules.dry_run,
        "--scheduler": scheduler,
    }
    for name, given in unfit.items():
        if given:
            raise click.UsageError(f"{name} does not apply to a copy from or to `-`")


def _copy_version(
    session: Session, rules: Rules, reporter: Reporter, source: str, target: str
) -> None:
    url, version = session.split_version(source)
    into_folder = target.endswith("/") or session.resolve(target).is_directory(target + "/")
    like = session.resolve(url).stat(url, **version)
    # The content arrives inflated, so the copy must not claim to be encoded.
    details = {**(like.details or {}), "contentEncoding": None}
    hints = {"like": like._replace(encoding=None, details=details)}
    target = naming.destination(url, target, into_folder)
    if not rules.dry_run:
        TargetFolders().prepare(session.resolve(target), urls.parent(target), None)
    _copy_stream(session, rules, reporter, source, target, hints)


def _copy_stream(
    session: Session,
    rules: Rules,
    reporter: Reporter,
    source: str,
    target: str,
    hints: dict[str, Any] | None = None,
) -> None:
    """Copy what has no listing or size to plan by: standard input, or a past version."""
    fs, step = session.resolve(target), Step(Action.COPY, source, target)
    summary = Summary()
    options = dict(rules.options) | ({"exclusive": True} if rules.existing == "skip" else {})
    try:
        if rules.dry_run and rules.existing == "skip" and fs.exists(target):
            step = step._replace(action=Action.UNCHANGED)
        elif not rules.dry_run:
            with fs.open_writer(target, hints=hints or {}, **options) as writer:
                for block in piping.paced(piping.blocks(session, source), rules.bandwidth_limit):
                    writer.append(block)
                    summary.bytes += len(block)
                    reporter.progressed(summary)
    except errors.AlreadyExistsError:
        if rules.existing != "skip":
            raise
        step, summary.bytes = step._replace(action=Action.UNCHANGED), 0
    summary.record(step)
    reporter.finished(step)
    reporter.progressed(summary)
