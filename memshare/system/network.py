"""Tell which addresses are valid, which are this machine's own, and which are reached through a proxy."""

from collections.abc import Mapping
from ipaddress import ip_address
from urllib.parse import urlsplit


def is_http(url: str) -> bool:
    """Return whether the URL has http or https, a host, and a valid port if any."""
    try:
        address = urlsplit(url)
        return address.scheme in ("http", "https") and bool(address.hostname) and address.port != 0 and " " not in url
    except ValueError:
        return False


def is_loopback(url: str) -> bool:
    """Return whether the URL names this machine. A proxy would see such a request, and could not deliver it."""
    try:
        host = (urlsplit(url).hostname or "").removesuffix(".")
        if host.rpartition(".")[2] == "localhost":
            return True
        address = ip_address(host.removeprefix("::ffff:"))
    except ValueError:
        return False
    return address.is_loopback or address.is_unspecified


def proxy_for(url: str, variables: Mapping[str, str]) -> str | None:
    """Return the proxy that variables such as HTTPS_PROXY and NO_PROXY choose for the URL."""
    from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

    address = urlsplit(url)
    proxy = variables.get(f"{address.scheme.upper()}_PROXY") or variables.get("ALL_PROXY")
    if not proxy or is_loopback(url) or proxy_bypass_environment(address.netloc, {"no": variables.get("NO_PROXY", "")}):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
