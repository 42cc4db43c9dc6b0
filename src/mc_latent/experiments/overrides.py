"""Words of a command line as Hydra overrides, with users' paths and text kept as they are."""

import re
from collections.abc import Sequence
from pathlib import Path

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from mc_latent.errors import InputError
from mc_latent.experiments import groups

_TEXT_KEY = re.compile(r"output|init|data\.(train|dev|test)|(annotator|vectors)\.\w+")
_HYDRA_FOLDERS = ("hydra.run.dir", "hydra.sweep.dir")
_SEARCH_PATH = "hydra.searchpath"
_QUOTED = re.compile(r"""'.*'|".*\"""", re.DOTALL)


def parse_override(word: str) -> Override:
    try:
        return OverridesParser.create().parse_overrides([word])[0]
    except HydraException as error:
        raise InputError(
            f"{word!r}: expected KEY=VALUE, with a list as [a,b] and odd characters in quotes"
        ) from error


def protect(word: str, sweep: bool = False) -> str:
    r"""Quote a path or text so that neither Hydra's grammar nor interpolation can change it.

    In a sweep, commas still separate choices, except in `output` and in a path that exists.

    >>> print(protect("data.train=my data (2)/${HOME}.csv"))
    data.train='my data (2)/\${HOME}.csv'
    >>> print(protect("data.train=a b.csv,c.csv", sweep=True))
    data.train='a b.csv','c.csv'
    """
    key, equals, value = word.partition("=")
    name = key.lstrip("+")
    if name in groups():  # `+experiment=...` is a habit from other Hydra projects.
        return name + equals + value
    if name in _HYDRA_FOLDERS:
        return f"output={value}"
    is_setting = name.startswith("model.settings")
    if not equals or not (is_setting or _TEXT_KEY.fullmatch(name)):
        return word
    if _is_valid(word) and (is_setting or _QUOTED.fullmatch(value)):
        return _escape_interpolation(word)
    splits = sweep and name != "output" and not _exists(value)
    return f"{key}={','.join(map(_quote, value.split(',') if splits else [value]))}"


def as_overrides(
    words: Sequence[str], config_dir: str | Path | None = None, sweep: bool = False
) -> list[str]:
    """What Hydra is given for a command's words. `init=` brings its own model.

    >>> as_overrides(["init=my run"])
    ['model=init', "init='my run'"]
    """
    overrides = [protect(word, sweep) for word in words]
    values = dict(word.lstrip("+").partition("=")[::2] for word in overrides)
    if values.get("init", "null") != "null" and "model" not in values:
        overrides.insert(0, "model=init")
    return overrides if config_dir is None else _with_config_dir(overrides, config_dir)


def _with_config_dir(overrides: Sequence[str], folder: str | Path) -> list[str]:
    """The overrides, with a folder of the user's configs ahead of any `hydra.searchpath`."""
    if not Path(folder).is_dir():
        raise InputError(f"{folder}: not a folder of configs")
    paths, others = [f"file://{Path(folder).absolute()}"], []
    for word in overrides:
        override = parse_override(word)
        if override.key_or_group == _SEARCH_PATH and isinstance(given := override.value(), list):
            paths += given
        else:
            others.append(word)
    quoted = (QuotedString(str(path), Quote.single).with_quotes() for path in paths)
    return [f"{_SEARCH_PATH}=[{','.join(quoted)}]", *others]


def _is_valid(word: str) -> bool:
    """Valid as it stands, with any `${` inside quotes, where it can be escaped."""
    try:
        parse_override(_escape_interpolation(word))
    except InputError:
        return False
    return True


def _exists(path: str) -> bool:
    try:
        return Path(path).expanduser().exists()
    except (OSError, RuntimeError):
        return False


def _escape_interpolation(text: str) -> str:
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", text)


def _quote(text: str) -> str:
    if text == "null":
        return text
    return QuotedString(_escape_interpolation(text), Quote.single).with_quotes()
