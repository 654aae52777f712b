"""Which certificates tau trusts: the system's, and those that the owner names."""

import hashlib
import os
import ssl
import sys
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from tau_core.errors import ConfigError, StorageError, explaining
from tau_core.home import write_atomically

_HASHED_NAME = "[0-9a-f]" * 8 + ".[0-9]"  # what OpenSSL reads in a folder


def tls_context(env: Mapping[str, str]) -> ssl.SSLContext:
    """The first call for each setting reads the certificates, and blocks while it does."""
    return _context(*_named(env))


def is_pythons_default(env: Mapping[str, str]) -> bool:
    """Whether Python, left alone, trusts just what ``tls_context`` does."""
    return sys.platform != "darwin" and _named(env) == _named(os.environ)


def bundle_file(env: Mapping[str, str]) -> str | None:
    """For a library that takes one file in place of its own roots. None if none is named."""
    file, folder = _named(env)
    if (file, folder) == _named(os.environ) or not (file or folder):
        return file or None  # the environment's is a whole bundle, as for every other program
    import certifi

    tls_context(env)  # refuses what is no certificate
    usual = ssl.get_default_verify_paths().cafile or certifi.where()
    content = b"\n".join(path.read_bytes() for path in [Path(usual), *_files(file, folder)])
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "tau").expanduser()
    bundle = cache / f"certificates-{hashlib.sha256(content).hexdigest()[:16]}.pem"
    with explaining("write", bundle, StorageError):
        if not bundle.exists():
            cache.mkdir(parents=True, exist_ok=True)
            write_atomically(bundle, content)
    return str(bundle)


def _named(env: Mapping[str, str]) -> tuple[str, str]:
    """A stale path in the shell's environment is ignored, as OpenSSL ignores it."""
    file, folder = (
        "" if path == os.environ.get(name) and not Path(path).exists() else path
        for name in ("SSL_CERT_FILE", "SSL_CERT_DIR")
        for path in [env.get(name, "")]
    )
    return file, folder


def _files(file: str, folder: str) -> list[Path]:
    hashed = sorted(filter(Path.is_file, Path(folder).glob(_HASHED_NAME))) if folder else []
    if folder and not hashed and folder != os.environ.get("SSL_CERT_DIR"):
        raise ConfigError(f"SSL_CERT_DIR: {folder} holds nothing that `openssl rehash` made.")
    return [Path(file), *hashed] if file else hashed


@lru_cache(maxsize=4)
def _context(file: str, folder: str) -> ssl.SSLContext:
    if sys.platform == "darwin":  # python.org's builds have no roots, so the Keychain decides
        import truststore

        context: ssl.SSLContext = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    else:  # here truststore would read the same roots again for each connection
        context = ssl.create_default_context()
    for path in _files(file, folder):
        try:
            context.load_verify_locations(path)
        except OSError as error:
            cause = "it is not in PEM form" if isinstance(error, ssl.SSLError) else error.strerror
            raise ConfigError(f"Cannot read the certificates in {path}: {cause}.") from None
    return context
