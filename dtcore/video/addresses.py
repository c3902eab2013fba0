"""The URL of a camera: what FFmpeg may do to open it, and what may be said of it."""

import re
import ssl

from dtcore.video.backends.ffmpeg import DEMUXERS

_SCHEME = re.compile(r"([a-z][a-z0-9+.-]+)://", re.IGNORECASE)
_HOST = re.compile(r"(\[[0-9a-f:.]+\]|[\w.-]+)(:\d+)?(?=$|[/?#])", re.IGNORECASE)
_PROTOCOLS = {"rtsp": "rtsp,tcp", "http": "http,tcp", "https": "https,tls,tcp,httpproxy"}


def scheme_of(source: object) -> str | None:
    """The scheme, in lower case, if `source` is text that starts like a URL."""
    found = _SCHEME.match(source.strip()) if isinstance(source, str) else None
    return found[1].lower() if found else None


def public_name(url: str) -> str:
    """The scheme, host and port alone, since cameras put secrets in every other part."""
    before, _, rest = url.partition("://")[2].rpartition("@")
    # After one of these, the @ may belong to the path or the query, and what follows is no host.
    host = None if re.search("[/?#]", before) else _HOST.match(rest)
    return f"{scheme_of(url)}://{host[0] if host else '...'}"


def ffmpeg_request(url: str) -> tuple[str, dict[str, str]]:
    """The URL as FFmpeg takes it, and options under which it follows no playlist elsewhere."""
    if (scheme := scheme_of(url)) not in _PROTOCOLS:
        raise ValueError(
            f"cannot read {public_name(url)}: a URL must start with rtsp://, http:// or https://"
        )
    options = {"protocol_whitelist": _PROTOCOLS[scheme]}
    if scheme == "rtsp":  # over UDP, lost packets would look like motion
        options |= {"format_whitelist": "rtsp", "rtsp_transport": "tcp"}
        options |= {"allowed_media_types": "video"}
    else:
        options |= {"format_whitelist": DEMUXERS, "max_redirects": "0"}
    if scheme == "https":
        options["tls_verify"] = "1"
        if authorities := ssl.get_default_verify_paths().cafile:
            options["ca_file"] = authorities
    return scheme + url.strip()[len(scheme) :], options
