"""The `matchGlob` syntax."""

from __future__ import annotations

import functools
import re

from .messages import Refusal

_TOKEN = re.compile(r"\*\*/|\*\*|\[[!^]?[^\]]+\]|\\.|.", re.DOTALL)
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


@functools.lru_cache(maxsize=64)
def compile_glob(glob: str) -> re.Pattern[str]:
    pattern, depth = "", 0
    for token in _TOKEN.findall(glob):
        if token in _WILDCARDS:
            pattern += _WILDCARDS[token]
        elif token == "{":
            pattern, depth = pattern + "(?:", depth + 1
        elif token == "}" and depth:
            pattern, depth = pattern + ")", depth - 1
        elif token == "," and depth:
            pattern += "|"
        elif token.startswith("[") and len(token) > 1:
            negated = token[1] in "!^"
            members = re.escape(token[1 + negated : -1]).replace(r"\-", "-")
            pattern += f"[{'^' * negated}{members}]"
        else:
            pattern += re.escape(token[-1])
    try:
        return re.compile(pattern)
    except re.error as error:
        raise Refusal(400, f"Invalid matchGlob: {glob!r}") from error
