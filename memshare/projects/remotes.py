"""Name a git remote, so that every address of one repository has the same name."""

import os
import re
import subprocess
from pathlib import Path

from memshare import files
from memshare.projects import ssh_config

_URL = re.compile(r"(?:[a-z+]+://)?(?:[^/]*@)?(?P<host>[^/:@]+)(?::\d+(?=/))?[:/]+(?P<path>.+)", re.IGNORECASE)
_DOMAIN = re.compile(r"[a-z0-9.-]+\.[a-z]{2,}")
# The other names of the public hosts, most of them for SSH on port 443.
_HOSTS = {
    "ssh.github.com": "github.com",
    "www.github.com": "github.com",
    "altssh.gitlab.com": "gitlab.com",
    "altssh.bitbucket.org": "bitbucket.org",
    "hf.co": "huggingface.co",
    "ssh.dev.azure.com": "dev.azure.com",
    "vs-ssh.visualstudio.com": "dev.azure.com",
}
# The hosts whose paths differ too. Each rule works on what those before it leave.
_PATHS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"^dev\.azure\.com/v3/([^/]+/[^/]+)/([^/]+)$", r"dev.azure.com/\1/_git/\2"),
        (r"^dev\.azure\.com/v3/", "dev.azure.com/"),
        (r"^([^./]+)\.visualstudio\.com/(?:defaultcollection/)?", r"dev.azure.com/\1/"),
        (r"^(dev\.azure\.com/.+/_git/)_(?:optimized|full)/", r"\1"),
        (r"^(dev\.azure\.com/[^/]+)/_git/([^/]+)$", r"\1/\2/_git/\2"),  # A repository that is named as its project.
        (r"^(bitbucket\.[^/]+\.[^/]+)/scm/([^/]+/[^/]+)$", r"\1/\2"),  # Bitbucket Data Center, over HTTPS.
    ]
]


@files.cached_until_changed(maxsize=4096)  # More than anyone has repositories, since a miss starts git.
def of_repository(config: Path, _version: object) -> str | None:
    """Return the remote in a git config file, as it is spelt there."""
    output = _git("config", "--file", str(config), "--get-regexp", r"^remote\..*\.url$") if config.is_file() else ""
    urls = {key: url for key, _, url in (line.partition(" ") for line in output.splitlines()) if url}
    url = urls.get("remote.origin.url") or next(iter(urls.values()), None)
    if url and url.startswith("."):
        url = os.path.realpath(config.parent.parent / url)
    elif url and re.match(r"[\w-]+:(?!//)", url):  # It may be a shorthand that `url.*.insteadOf` defines.
        url = _git("--git-dir", str(config.parent), "ls-remote", "--get-url", "--", url).strip() or url
    return spelling(url) if url else None


def spelling(url: str) -> str:
    """Return a URL's host and path, with no credentials. Earlier formats stored this as the project's id."""
    url = url.strip().rstrip("/").removesuffix(".git").rstrip("/")
    if url.startswith(("/", "file://")):
        return url.removeprefix("file://")
    match = _URL.fullmatch(url)
    return f"{match['host']}/{match['path']}".lower() if match else url.lower()


def name(spelt: str) -> str:
    """Return the name that all spellings of a remote share. What is not a remote is returned as it is."""
    host, _, path = spelt.partition("/")
    if not host or not path:
        return spelt
    host = _without_alias(host)
    result = f"{_HOSTS.get(host, host)}/{path}"
    for pattern, replacement in _PATHS:
        result = pattern.sub(replacement, result)
    return result


def _without_alias(host: str) -> str:
    """Follow an SSH alias. A mere route to a host, such as a tunnel or an address, does not name its repositories."""
    target = ssh_config.host_name(host)
    is_public = target in _HOSTS or target in _HOSTS.values()
    is_alias = is_public or target in host or not _DOMAIN.fullmatch(host)
    return target if is_alias and _DOMAIN.fullmatch(target) else host


def _git(*arguments: str) -> str:
    try:
        return subprocess.run(["git", *arguments], capture_output=True, text=True, errors="replace", timeout=5).stdout
    except FileNotFoundError:  # No git on this machine.
        return ""
