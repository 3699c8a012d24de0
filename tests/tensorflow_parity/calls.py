"""The gfile calls that are put to TensorFlow and to tffs, and how an answer is written down.

A call is Python source. It runs on a fresh copy of `TREE`, where `@` stands for the tree's root,
and its answer is its last expression or its error, followed by what it changed. This module runs
in TensorFlow's environment too, so it imports only the standard library.
"""

import ast
import os
import pathlib
import shutil

TREE = {
    "f": b"one\ntwo\nthree",
    "g": b"other",
    "zero": b"",
    "crlf": b"a\r\nb\rc\n",
    "text": "añb€\n".encode(),
    "d/.hidden": b"h",
    "d/a1.txt": b"1",
    "d/a2.txt": b"22",
    "d/b1.csv": b"333",
    "d/x[1]": b"x",
    "d/sub/deep.txt": b"deep",
    "empty/": None,
}
LINKS = {"links/file": "../f", "links/folder": "../d/sub", "links/broken": "../nowhere"}

_PATHS = ["f", "zero", "d", "d/", "empty", "missing", "missing/x", "f/x", "d/x[1]"]
_PATHS += ["links/file", "links/folder", "links/broken"]
_ON_A_PATH = [
    "exists({})",
    "isdir({})",
    "sorted(listdir({}))",
    "described(stat({}))",
    "levels(walk({}))",
    "mkdir({})",
    "makedirs({})",
    "remove({})",
    "rmtree({})",
    "GFile({}, 'rb').read()",
]
_PATTERNS = r"""
    * d/* d/*.txt d/a?.txt d/[ab]1.* d/[a-b]* d/[!a]* d/[^a]* d/x[1] d/x\\[1\\] d/x[[]1] d/.*
    d/{a1,a2}.txt d/** **/*.txt d/**/*.txt */sub/* */*/* d/*/ d d/ f f/* missing missing/* d/z*
    empty/* d//a* d/a1.tx\\t d/[ ?
""".split()  # noqa: SIM905
_PAIRS = """
    f:new f:g f:f f:d f:empty f:d/new f:missing/x f:g/x zero:new missing:new missing:g
    d:new d:empty d:g d:d empty:d empty:new d:d/sub/new links/file:new f:links/file
""".split()  # noqa: SIM905
_MODES = ["r", "rb", "br", "w", "wb", "a", "ab", "r+", "w+", "a+", "r+b", "x", "rt", "wt", "", "rw"]
_ON_A_READER = """
    f.read()
    f.read(3), f.tell(), f.read(), f.read(), f.tell()
    f.read(0)
    f.read(100)
    f.read(n=2)
    f.read(-2)
    f.read(None)
    f.readline(), f.tell(), f.readline(), f.readline(), f.readline()
    f.readline(2)
    f.readlines()
    list(f)
    next(f), f.next(), f.tell(), f.read()
    f.read(); next(f)
    next(iter(f)), f.tell(), f.readline()
    f.seek(4), f.read(3)
    f.seek(4); f.seek(2, 1); f.tell()
    f.seek(-5, 2); f.read()
    f.seek(position=8); f.read()
    f.seek(13); f.read()
    f.seek(14)
    f.seek(-1)
    f.seek(0, 3)
    f.seek()
    f.seek(1, position=1)
    f.size(), f.seekable(), f.name, f.mode, f.closed
    f.fileno()
    f.write('x')
    f.flush(), f.close(), f.close(), f.closed
    f.read(4); f.close(); f.read(3), f.closed
"""
_ON_A_WRITER = """
    f.write('é'), f.write(b'x'), f.close()
    f.write(bytearray(b'x')); f.close()
    f.write(3)
    f.write('abc'); f.flush(); GFile('@/g').read(), f.size(), f.tell()
    f.write('ab'); f.flush(); f.write('cd'); f.flush(); f.write('e'); f.close()
    f.write('dropped'); del f; GFile('@/g').read()
    f.flush()
    f.tell(), f.close()
    f.read()
    f.readline()
    f.seek(0)
    f.seekable(), f.closed, f.close(), f.closed
    f.write('a'); f.close(); f.write('b'); f.close()
"""
_OTHERS = """
    exists('')
    isdir('')
    listdir('')
    stat('')
    mkdir('')
    makedirs('')
    remove('')
    rmtree('')
    glob('')
    list(walk(''))
    exists('@/f/')
    described(stat('@/f/'))
    exists('nosuch://x')
    isdir('nosuch://x')
    stat('nosuch://x')
    glob('nosuch://x/*')
    GFile('nosuch://x').read()
    exists(b'@/f'), isdir(b'@/d'), sorted(listdir(b'@/d/sub'))
    levels(walk(b'@/d/sub'))
    exists(Path('f')), sorted(listdir(Path('d/sub'))), GFile(Path('g')).read()
    levels(walk(Path('d')))
    exists('file://@/f'), glob('file://@/d/*.csv')
    sorted(glob('*')), glob('d/*.csv'), glob('./d/*.csv')
    glob('f'), glob('d/a1.txt'), glob('?/sub')
    glob(Path('d/*.csv'))
    glob(b'@/d/*.csv')
    glob(['@/g', '@/d/*.csv', '@/g']), glob([]), glob(('@/f',))
    sorted(glob('@/links/*')), glob('@/links/*/*')
    levels(walk('@/links'))
    [top for top, _, _ in walk('@/d')], [top for top, _, _ in walk('@/d', topdown=False)]
    [(top, folders.clear()) for top, folders, _ in walk('@/d')]
    seen = []; list(walk('@/missing', onerror=seen.append)), [type(e).__name__ for e in seen]
    stat('@/f').mtime_nsec % 10**9
    makedirs('@/p/q/r'); isdir('@/p/q'), listdir('@/p/q/r')
    rename('@/d/', '@/new/')
    rename('@/f', 'ram://elsewhere')
    copy('@/f', 'ram://kept', True); copy('ram://kept', '@/back'); remove('ram://kept')
    copy('@/f', 'ram://kept', True); copy('ram://kept', '@/missing/back')
    join('a', 'b', 'c'), join('a/', 'b'), join('a', ''), join('', 'a'), join('a')
    join('gs://b', 'x'), join('gs://b/x', '/y'), join('ram://', 'x'), join(Path('a'), 'b')
    join(b'a', b'b')
    {'', 'file', 'ram'} <= set(get_registered_schemes()), type(get_registered_schemes()).__name__
    GFile('@/missing').name
    GFile('@/missing').size()
    GFile('@/missing').tell()
    GFile('@/missing/x', 'w').close()
    GFile('@/d', 'w').close()
    GFile('@/f', encoding='utf-8')
    GFile('@/crlf').read()
    GFile('@/crlf').readlines()
    list(GFile('@/crlf', 'rb'))
    f = GFile('@/text'); f.read(3), f.tell(), f.readline()
    GFile('@/text').read(2)
    list(GFile('@/zero')), GFile('@/zero').readline()
    f = GFile('@/new', 'w+'); f.write('abc'); f.flush(); f.read()
    f = GFile('@/new', 'w+'); f.write('abc'); f.flush(); f.read(1), f.write('d'), f.close()
    f = GFile('@/new', 'w+'); f.write('abc'); f.flush(); f.seek(1); f.read(), f.tell()
    f = GFile('@/new', 'w+'); f.write('abc'); f.flush(); f.tell()
    f = GFile('@/new', 'w+'); f.write('abc'); f.seek(0); f.write('X'); f.close()
    GFile('@/g', 'w+').read()
    f = GFile('@/new', 'r+'); f.write('a\\nb'); f.close(); f.tell(), f.readlines()
    GFile('@/new', 'r+').read()
    GFile('@/g', 'r+').read()
    f = GFile('@/g', 'a+'); f.read(2), f.write('!'), f.flush(), f.tell(), f.read()
    f = FileIO('@/new', 'w', encoding='latin-1'); f.write('é'); f.close()
    FileIO('@/text', 'r', encoding='latin-1').readlines()
    read_file_to_string('@/text'), read_file_to_string('@/g', binary_mode=True)
    write_string_to_file('@/g', 'é')
    atomic_write_string_to_file('@/g', 'x'), atomic_write_string_to_file('@/new', b'y', False)
    atomic_write_string_to_file('@/g', 'x', overwrite=False)
    copy('@/f', '@/new'); filecmp('@/f', '@/new'), filecmp('@/f', '@/g')
    write_string_to_file('@/new', 'OTHER'); filecmp('@/g', '@/new')
    file_crc32('@/f'), file_crc32('@/f', block_size=2), file_crc32('@/zero')
    has_atomic_move('@/f')
    Exists(filename='@/f'), IsDirectory(dirname='@/d'), ListDirectory(dirname='@/d/sub')
    Glob(filename='@/d/*.csv'), Stat(filename='@/f').length
    [top for top, _, _ in Walk(top='@/d', in_order=False)]
    MkDir(dirname='@/p'), MakeDirs(dirname='@/q/r')
    Remove(filename='@/f'), DeleteRecursively(dirname='@/d')
    Copy(oldpath='@/f', newpath='@/g', overwrite=True), Rename(oldname='@/f', newname='@/new')
    Open('@/g').read(), FastGFile(name='@/g', mode='rb').read()
"""


def _lines(text):
    return [line.strip() for line in text.strip().splitlines()]


CALLS = [
    *(call.format(f"'@/{path}'") for call in _ON_A_PATH for path in _PATHS),
    *(f"sorted(glob('@/{pattern}'))" for pattern in _PATTERNS),
    *(
        "{}('@/{}', '@/{}'{})".format(verb, *pair.split(":"), overwrite)
        for verb in ("copy", "rename")
        for pair in _PAIRS
        for overwrite in ("", ", overwrite=True")
    ),
    *(
        f"f = GFile('@/{name}', '{mode}'); {use}"
        for mode in _MODES
        for name in ("g", "new")
        for use in ("f.close()", "f.write('xy'); f.close()")
    ),
    *(f"f = GFile('@/f', '{m}'); {use}" for m in ("r", "rb") for use in _lines(_ON_A_READER)),
    *(f"f = GFile('@/g', '{m}'); {use}" for m in ("w", "ab") for use in _lines(_ON_A_WRITER)),
    *_lines(_OTHERS),
]
CALLS = list(dict.fromkeys(CALLS))

_HELPERS = {
    "Path": pathlib.Path,
    "described": lambda found: (found.is_directory, None if found.is_directory else found.length),
    "levels": lambda walk: sorted((top, sorted(sub), sorted(files)) for top, sub, files in walk),
}


def outcome(call, names, root):
    """The value of `call`, or the error: TensorFlow's kind of it, or else Python's."""
    *statements, last = ast.parse(call.replace("@", root)).body
    scope = {**_HELPERS, **names}
    try:
        exec(compile(ast.Module(statements, []), "<call>", "exec"), scope)
        value = eval(compile(ast.Expression(last.value), "<call>", "eval"), scope)
        return repr(value).replace(root, "@")
    except Exception as error:
        kinds = type(error).__mro__
        coded = (kind for kind in kinds if kind.__base__ and kind.__base__.__name__ == "OpError")
        return f"raises {next(coded, kinds[0]).__name__}"
    finally:
        scope.clear()


def answer(call, names, root, snapshot):
    """The outcome, then `-name` for what went and `+name=content` for what came or changed."""
    before = snapshot()
    said = outcome(call, names, root)
    after = snapshot()
    gone = [f"-{name}" for name in sorted(before.keys() - after.keys())]
    fresh = sorted(name for name in after if name not in before or before[name] != after[name])
    new = [f"+{name}" if after[name] is None else f"+{name}={after[name]!r}" for name in fresh]
    return " ".join([said, *gone, *new])


def local_answer(call, names, root):
    """`answer`, on a tree that is planted at `root`, which becomes the working directory."""
    shutil.rmtree(root, ignore_errors=True)
    for name, content in TREE.items():
        os.makedirs(os.path.dirname(f"{root}/{name}"), exist_ok=True)
        if content is not None:
            pathlib.Path(root, name).write_bytes(content)
    if "links" in call:
        os.mkdir(f"{root}/links")
        for name, target in LINKS.items():
            os.symlink(target, f"{root}/{name}")
    os.chdir(root)
    return answer(call, names, root, _local_snapshot)


def _local_snapshot():
    found = {}
    for path in pathlib.Path().rglob("*"):
        if path.is_symlink():
            found[str(path)] = os.readlink(path)
        elif path.is_dir():
            found[f"{path}/"] = None
        else:
            found[str(path)] = path.read_bytes()
    return found
