"""Errors that are shown to people as one line, without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager

from tau_core.language import _


class TauError(Exception):
    """Something the user can understand and act on."""

    code = "error"  # names the kind of failure to programs, and never changes


class ConfigError(TauError):
    """The settings are wrong or incomplete."""

    code = "config"


class NotFoundError(TauError, KeyError):
    """Nothing goes by the name that was asked for."""

    code = "not_found"
    __str__ = Exception.__str__  # KeyError would put the message in quotes


class StorageError(TauError):
    """A write or read failed: a full disk, a locked database, a missing permission."""

    code = "storage"


class DamagedRecordError(TauError):
    """Stored data cannot be understood, and trying again will not help."""

    code = "damaged"


class DamagedFileError(DamagedRecordError):
    """A database file is damaged, and not just a record in it."""


@contextmanager
def explaining(action: str, name: object, kind: type[TauError] = TauError) -> Iterator[None]:
    """Turn an ``OSError`` into one line of this ``kind``."""
    try:
        yield
    except OSError as error:
        raise kind(f"Cannot {action} {name}: {error.strerror}.") from None


def needs_extra(feature: str, extra: str, *with_it: str) -> str:
    from tau_core.installation import install_command

    return _(
        "{feature} needs the extra '{extra}'. Run `{command}`.",
        feature=feature,
        extra=extra,
        command=install_command(extra, *with_it),
    )


def code_of(error: BaseException) -> str:
    return error.code if isinstance(error, TauError) else "internal"


def describe(error: BaseException) -> str:
    """Name the cause in one line; tau's own errors need no type in front."""
    if isinstance(error, TauError):
        return str(error)
    return f"{type(error).__name__}: {error}" if str(error) else type(error).__name__
