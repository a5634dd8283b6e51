"""One module for each section. A GET only looks; each change is a POST that then redirects."""

from typing import Any

from flask import current_app, request

from memshare.server import client


def call(operation: str, **arguments: Any) -> Any:
    return client.call(current_app.config["HOME"], operation, **arguments)


def chosen(*names: str) -> dict[str, str]:
    return {name: request.args.get(name, "") for name in names}


def window(limit: int) -> dict[str, int]:
    return {"start": min(max(0, request.args.get("start", 0, type=int)), 1 << 40), "limit": limit}
