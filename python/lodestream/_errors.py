"""The engine's errors and warnings, in Python's terms."""

import os
import re
import warnings

from . import _core


class Error(RuntimeError, ValueError):
    """Data that cannot be used, or work that has failed.

    A bad option raises a plain `ValueError`, and a missing or occupied file an `OSError`.
    """


class LodestreamWarning(UserWarning):
    """Something to know of, although the work goes on."""


_KEYWORDS = {flag: keyword for keyword, flag, _, _ in _core.options()}
_SWITCHES = {flag for _, flag, value, _ in _core.options() if not value}
# A flag, and what follows it if that is its value rather than the rest of the sentence.
_VALUE = r"\d[\d.]*[A-Za-z]*\b|[A-Z][A-Z,:]+\b|\w(?:,\w)+\b|(?:cpu|gpu|points|lines|m)\b"
_MENTION = re.compile(rf"(?<![^\s(`])({'|'.join(_KEYWORDS)})(?![-\w])(?:(: )| ({_VALUE}))?")


def respell(message: str) -> str:
    """`message` with keywords in place of the command line's flags."""

    def as_keyword(mention: re.Match[str]) -> str:
        flag, colon, value = mention.groups()
        if flag in _SWITCHES:
            return f"{_KEYWORDS[flag]}=True{mention[0][len(flag) :]}"
        if colon and not message.startswith('"', mention.end()):
            return f"{_KEYWORDS[flag]}= "
        return f"{_KEYWORDS[flag]}=" + (f'"{value}"' if value else "")

    message = re.sub(r"`lodestream build (--[^`]*)`", r"\1", message)
    message = message.replace("`lodestream build`", "lodestream.build")
    return _MENTION.sub(as_keyword, message.replace("`lodestream export`", "Scene.export"))


def exception_for(kind: str, message: str, code: int) -> Exception:
    """What `_core` raises for an error of the engine."""
    if kind == "file":
        return OSError(code, respell(message))
    return (ValueError if kind == "usage" else Error)(respell(message))


def warn(message: str) -> None:
    """Warns at the line that has called the package."""
    package = os.path.dirname(__file__) + os.sep  # noqa: PTH120 (as tracebacks spell it)
    warnings.warn(respell(message), LodestreamWarning, skip_file_prefixes=(package,))
