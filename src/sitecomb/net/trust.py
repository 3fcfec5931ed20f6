"""Which certificate authorities are trusted, for sites and for https proxies alike.

Where a pycurl wheel looks for them depends on where it was built, and with OpenSSL on Linux its
"native" store is empty. All sources are joined in one file, because libcurl parses a file once,
but a folder or a blob for every connection.
"""

import os
import sys
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path

import pycurl

from sitecomb.common.model import Problem, Reason
from sitecomb.common.patterns import lazy_regex
from sitecomb.config.job import Job

# Debian, Arch and Alpine; Fedora, new and old; SUSE; the BSDs.
_SYSTEM_FILES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
)
_SYSTEM_FOLDER = "/etc/ssl/certs"
_HASHED_NAME = "[0-9a-f]" * 8 + ".[0-9]*"
_CERTIFICATE = lazy_regex(rb"-----BEGIN CERTIFICATE-----[\w\s+/=]+-----END CERTIFICATE-----")
# Schannel would refuse an authority that publishes no list of revocations, as few private ones do.
_REVOKE_BEST_EFFORT = 1 << 3
_NO_ISSUER = lazy_regex(r"unable to get (?:local )?issuer certificate")


class Trust:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._files = ExitStack()
        # A backend in brackets is built in, but not in use.
        self._is_schannel = "Schannel" in pycurl.version.split()
        self._intermediates: dict[str, list[bytes]] = {}

    def apply(self, curl: pycurl.Curl) -> None:
        job = self._job
        for party in ("", "PROXY_"):
            curl.setopt(getattr(pycurl, f"{party}SSL_VERIFYPEER"), not job.insecure)
            curl.setopt(getattr(pycurl, f"{party}SSL_VERIFYHOST"), 0 if job.insecure else 2)
            if job.insecure:
                continue
            if self._authorities:
                option, value = self._authorities
                curl.setopt(getattr(pycurl, party + option), value)
            curl.setopt(getattr(pycurl, f"{party}SSL_OPTIONS"), self._flags)
            # Schannel has no such option, and refuses even to unset it.
            with suppress(pycurl.error):
                curl.unsetopt(getattr(pycurl, f"{party}CAPATH"))

    def lacks_issuer(self, problem: Problem) -> bool:
        """Whether `add_intermediates` could mend this failure.

        Only OpenSSL can be given a certificate without trusting it. Schannel fetches its own.
        """
        if problem.reason is not Reason.CERTIFICATE or not _NO_ISSUER.search(problem.detail):
            return False
        return any(part.startswith("OpenSSL/") for part in pycurl.version.split())

    def add_intermediates(self, origin: str, certificates: list[bytes]) -> None:
        """Let this origin's chain pass through these, none of which may be its own issuer."""
        sound = _loadable(certificates, with_windows_store=False)
        self._intermediates.setdefault(origin, []).extend(sound)

    def has_intermediates(self, origin: str) -> bool:
        return origin in self._intermediates

    def apply_intermediates(self, curl: pycurl.Curl, origin: str) -> None:
        """Add them to a handle's store, in which only a root can then end a chain."""
        curl.setopt(pycurl.CAINFO_BLOB, b"\n".join([self._bundle, *self._intermediates[origin]]))
        curl.setopt(pycurl.SSL_OPTIONS, self._flags | pycurl.SSLOPT_NO_PARTIALCHAIN)

    def close(self) -> None:
        self._files.close()

    @property
    def _flags(self) -> int:
        return (0 if self._job.ca_cert else pycurl.SSLOPT_NATIVE_CA) | _REVOKE_BEST_EFFORT

    @cached_property
    def _bundle(self) -> bytes:
        """This is the text of all the authorities."""
        option, value = self._authorities or ("CAINFO_BLOB", b"")
        return Path(os.fsdecode(value)).read_bytes() if option == "CAINFO" else value

    @cached_property
    def _authorities(self) -> tuple[str, bytes] | None:
        """The option to set and its value. Under Schannel, any replaces the store of Windows."""
        if self._job.ca_cert:
            return "CAINFO", os.fsencode(self._job.ca_cert)
        import certifi

        usual = _certificates_in([Path(certifi.where())])
        others = [pem for key, pem in _certificates_in(_sources()).items() if key not in usual]
        if not others:
            return None if self._is_schannel else ("CAINFO", os.fsencode(certifi.where()))
        bundle = b"\n".join([*usual.values(), *_loadable(others, self._is_schannel), b""])
        if sys.platform == "linux":
            # It has no name, so a kill leaves nothing behind.
            with suppress(OSError, AttributeError):
                file = self._files.enter_context(os.fdopen(os.memfd_create("authorities"), "wb"))
                file.write(bundle)
                file.flush()
                if os.path.exists(path := f"/proc/self/fd/{file.fileno()}"):
                    return "CAINFO", path.encode()
        return "CAINFO_BLOB", bundle


def _sources() -> list[Path]:
    """List the files of the system's store, and those that OpenSSL's variables name."""
    files = [os.environ.get("SSL_CERT_FILE", "")]
    folders = os.environ.get("SSL_CERT_DIR", "").split(os.pathsep)
    if sys.platform != "win32":
        files.append(next(filter(os.path.isfile, _SYSTEM_FILES), ""))
        folders.append(_SYSTEM_FOLDER)
    found = [Path(file) for file in files if file]
    for folder in filter(None, dict.fromkeys(folders)):
        with suppress(OSError):
            found += Path(folder).glob(_HASHED_NAME)
    return found


def _certificates_in(files: list[Path]) -> dict[bytes, bytes]:
    """Return each once, by its text without blanks. As in OpenSSL, a missing file has none."""
    found: dict[bytes, bytes] = {}
    for file in files:
        with suppress(OSError):
            found |= {b"".join(pem.split()): pem for pem in _CERTIFICATE.findall(file.read_bytes())}
    return found


def _loadable(certificates: list[bytes], with_windows_store: bool) -> list[bytes]:
    """Leave out the damaged ones, as one would make libcurl reject the whole file."""
    import ssl

    context, sound = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), []
    if with_windows_store:
        stored = ssl.create_default_context().get_ca_certs(binary_form=True)
        sound += [ssl.DER_cert_to_PEM_cert(each).encode() for each in stored]
    for pem in certificates:
        with suppress(ssl.SSLError):
            context.load_verify_locations(cadata=pem.decode())
            sound.append(pem)
    return sound
