"""The one checker of settings, whether they come from a config, a call or a checkpoint."""

from collections.abc import Mapping
from dataclasses import is_dataclass
from typing import Any, Literal, get_args, get_origin, get_type_hints

import msgspec

from mc_latent.errors import InputError, brief


def checked(
    owner: str, settings: Mapping[str, Any], types: Mapping[str, Any], prefix: str = ""
) -> dict[str, Any]:
    """Each setting as its type. Errors name `owner` for an unknown key, else `prefix` + the key.

    >>> checked("fit", {"only": ["a"]}, {"only": tuple[str, ...]})
    {'only': ('a',)}
    """
    if unknown := [key for key in settings if key not in types]:
        choices = f"choose from {', '.join(types)}" if types else "it has none"
        raise InputError(f"{owner} has no setting {unknown[0]!r}; {choices}")
    return {key: _converted(value, types[key], prefix + key) for key, value in settings.items()}


def _converted(value: Any, kind: Any, key: str) -> Any:
    if isinstance(kind, type) and is_dataclass(kind) and isinstance(value, Mapping):
        return kind(**checked(key, value, get_type_hints(kind, include_extras=True), f"{key}."))
    try:
        return msgspec.convert(value, kind)
    except TypeError:  # An annotation that msgspec cannot check.
        return value
    except msgspec.ValidationError as error:
        is_choice = get_origin(kind) is Literal
        advice = f"choose from {', '.join(map(str, get_args(kind)))}" if is_choice else error
        raise InputError(f"{key}: {brief(value)} is not valid: {advice}") from error
