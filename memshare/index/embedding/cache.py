"""Fetch an embedding model and prepare it in the cache folder."""

import hashlib
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import orjson
from filelock import FileLock

from memshare.errors import MemshareError
from memshare.home import cache_folder
from memshare.index.embedding import telemetry  # noqa: F401 (importing it switches telemetry off)

DESCRIPTION = "model.json"
_EXPORT_SECONDS = 900


def prepared_folder(name: str) -> Path:
    version = name
    if source := _local_folder(name):
        version += str(max((file.stat().st_mtime_ns for file in source.iterdir()), default=0))
    return cache_folder() / "models" / f"{Path(name).name}-{hashlib.sha256(version.encode()).hexdigest()[:12]}"


def is_prepared(name: str) -> bool:
    return (prepared_folder(name) / DESCRIPTION).exists()


def runs_on_torch(name: str) -> bool:
    """Return whether a prepared model could not be exported, so that the server has to load torch."""
    return bool(orjson.loads((prepared_folder(name) / DESCRIPTION).read_bytes())["runtime"] == "torch")


def fetch(name: str, *, offline: bool = False) -> Path:
    """Return the folder with the model's own files. Hugging Face's client draws the progress bar."""
    if source := _local_folder(name):
        return source
    _adapt_to_network()
    from huggingface_hub import snapshot_download

    repository = name if "/" in name else f"sentence-transformers/{name}"
    try:
        # Repositories hold the same weights in up to ten formats.
        for weights in ("*.safetensors", "*pytorch_model*.bin"):
            folder = snapshot_download(
                repository,
                allow_patterns=["*.json", "*.txt", "*.model", weights],
                ignore_patterns=["onnx/*", "openvino/*"],
                local_files_only=offline,
            )
            if any(Path(folder).glob(weights)):
                break
    except Exception as error:  # The hub's client, its HTTP library and the disk each have their own errors.
        advice = "" if offline else " If Hugging Face is out of reach, set HF_ENDPOINT to a mirror, or ALL_PROXY."
        raise MemshareError(f"The model {name} could not be fetched ({_cause(error)}).{advice}") from error
    return Path(folder)


def prepare(name: str, source: Path) -> None:
    """Export the model in a process of its own, so that torch's gigabyte is given back afterwards."""
    target = prepared_folder(name)
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{target}.lock"), tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        if is_prepared(name):
            return
        draft = Path(scratch) / "model"
        try:
            subprocess.run(
                [sys.executable, "-P", "-m", "memshare.index.embedding.export", source, draft],
                env={**os.environ, "HF_HUB_OFFLINE": "1"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_EXPORT_SECONDS,
                check=True,
            )
        except subprocess.SubprocessError as error:
            output = (getattr(error, "stderr", None) or b"").decode(errors="replace").strip() or str(error)
            raise MemshareError(f"The model {name} could not be loaded ({output.splitlines()[-1]}).") from None
        draft.rename(target)


def _adapt_to_network() -> None:
    """Make the download follow the user's proxy and mirror. The hub's client reads the variables as it loads."""
    proxies = [name for name in os.environ if name.lower() in ("all_proxy", "https_proxy", "http_proxy")]
    for name in proxies:
        # GNOME's settings give this spelling, which the HTTP library refuses.
        os.environ[name] = re.sub(r"^socks://", "socks5h://", os.environ[name])
    # Xet would fetch the weights with a client of its own, and from Hugging Face's servers whatever the mirror.
    if os.environ.get("HF_ENDPOINT") or any(os.environ[name].startswith("socks") for name in proxies):
        os.environ.setdefault("HF_HUB_DISABLE_XET", "1")


def _cause(error: BaseException) -> str:
    """Describe why a download failed, without the password of a proxy or mirror."""
    error = error.__cause__ or error  # The hub's client reports a failed connection as a file that is not cached.
    message = re.sub(r"(?<=://)\S*@", "", str(error).strip().partition("\n")[0])
    return f"{type(error).__name__}: {message[:200].rstrip('.')}".removesuffix(": ")


def _local_folder(name: str) -> Path | None:
    path = Path(os.path.expanduser(name))
    return path if path.is_absolute() and path.is_dir() else None
