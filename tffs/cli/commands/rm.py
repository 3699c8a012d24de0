"""`tffs rm`."""

from collections.abc import Iterable, Iterator

import click

from tffs.cli import transfers, versions
from tffs.cli.formats import version_id
from tffs.cli.looking import is_bucket
from tffs.cli.parameters import always_on, flag, url_argument
from tffs.cli.pathlists import given_paths
from tffs.cli.reporting import Reporter, reporting
from tffs.cli.session import Session, is_wild, no_match, with_session
from tffs.dispatch.parallel import map_blocking
from tffs.kit.pool import Pool
from tffs.plugin import Stat, urls
from tffs.transfer import Action, Planner, Rules, Runner, Step, Summary
from tffs.transfer.planning import Source

_deleters = Pool(32)


@click.command()
@transfers.recursive_flag
@always_on("-f", "--continue-on-error")
@transfers.stdin_flag
@flag("-a", "--all-versions", help="Remove past versions too, for good.")
@flag("--dry-run", help="Print what would be removed, and change nothing.")
@transfers.verbose_flag
@url_argument("paths", nargs=-1, metavar="URL...")
@with_session()
def rm_command(
    session: Session,
    paths: tuple[str, ...],
    recursive: bool,
    from_stdin: bool,
    all_versions: bool,
    dry_run: bool,
    verbose: bool,
) -> None:
    """Remove files and, with -r, folders. A bucket is never removed: see rb.

    \b
    Examples:
      tffs rm gs://bucket/old.txt
      tffs rm -r gs://bucket/tmp
      tffs rm --dry-run 'gs://bucket/**.bak'
    """
    rules = Rules(recursive=recursive, dry_run=dry_run)
    given = _vetted(session, given_paths(session, paths, from_stdin), recursive)
    with reporting(session, rules, "remove", verbose) as reporter:
        runner = Runner(session.resolve, rules, reporter)
        past: list[tuple[str, str]] = []
        if all_versions:
            doomed = _every_version(session, given, recursive)
            _remove_versions(session, rules, reporter, runner.summary, doomed)
            return
        live = transfers.sources(session, _live_only(session, given, past), "kinds")
        runner.delete(Planner(session.resolve, rules).remove(map(_as_matched, live)))
        _remove_versions(session, rules, reporter, runner.summary, past)


def _vetted(session: Session, paths: Iterable[str], recursive: bool) -> Iterator[str]:
    for path in paths:
        scheme, rest = urls.split(path)
        # As in rm(1): `rm -r "$UNSET/"` must not empty the disk.
        if scheme == urls.PLAIN and rest.rstrip("/").rpartition("/")[2] in ("", ".", ".."):
            session.fail(f"{path}: the root, `.` and `..` are never removed; name the folder")
            continue
        with session.attempt():
            if recursive and is_bucket(session.resolve(path), path) and not is_wild(path):
                session.note(f"The bucket {path} itself stays; `tffs rb` removes it.")
            yield path


def _live_only(
    session: Session, paths: Iterable[str], past: list[tuple[str, str]]
) -> Iterator[str]:
    """The paths that name no version. The others are added to `past`."""
    for path in paths:
        with session.attempt():
            url, options = session.split_version(path)
            if options:
                past.append((url, options["version"]))
            else:
                yield path


def _as_matched(source: Source) -> Source:
    """A wildcard's folder gets its slash, or a file of the same name would go with it."""
    url, known = source
    is_folder = isinstance(known, Stat) and known.is_directory and not known.is_link
    return (urls.as_folder(url), known) if is_folder else source


def _every_version(
    session: Session, paths: Iterable[str], recursive: bool
) -> Iterator[tuple[str, str]]:
    for path in paths:
        with session.attempt():
            found = False
            for url, stat in versions.matching(session.resolve(path), path, below=recursive):
                if version := version_id(stat):
                    found = True
                    yield url, version
            if not found:
                raise no_match(path)


def _remove_versions(
    session: Session,
    rules: Rules,
    reporter: Reporter,
    summary: Summary,
    doomed: Iterable[tuple[str, str]],
) -> None:
    def remove(pair: tuple[str, str]) -> Step:
        url, version = pair
        step = Step(Action.DELETE, target=f"{url}#{version}", stat=Stat(0))
        try:
            if not rules.dry_run:
                session.resolve(url).delete_file(url, version=version)
        except OSError as error:
            return step.failed(error)
        return step

    for step in map_blocking(_deleters, remove, doomed):
        summary.record(step)
        reporter.finished(step)
        reporter.progressed(summary)
