from typing import Any

from flask import Blueprint, render_template, request
from werkzeug import Response

from memshare.errors import MemshareError
from memshare.server.api import forgetting
from memshare.server.api.browsing.items import describe_items
from memshare.web import kept
from memshare.web.filters import MEMORY_ID
from memshare.web.pages import call, filters_of, go_to

blueprint = Blueprint("forgetting", __name__)

_HOW = "<any(ids, session, project):how>"


@blueprint.post(f"/forget/{_HOW}/preview")
def preview(how: forgetting.How) -> Response:
    return _show(how, _forget(how, is_preview=True))


def _show(how: forgetting.How, result: forgetting.Forgetting, *notice: str) -> Response:
    notes = " ".join(item["text"] for item in result["items"] if item["kind"] == "diary note")
    described = call(
        describe_items, [*(item["id"] for item in result["items"] if item["id"]), *MEMORY_ID.findall(notes)]
    )
    listed = [{**item, "stored": described.get(item["id"] or "")} for item in result["items"]]
    key = kept.put(
        {
            **result,
            "listed": listed,
            "ids": list(described),
            "chosen": request.form.getlist("value"),
        }
    )
    return go_to(".confirm", *notice, is_bad=True, how=how, key=key, **filters_of("forgetting"))


@blueprint.get(f"/forget/{_HOW}/preview/<key>")
def confirm(how: forgetting.How, key: str) -> str:
    return render_template("forget.html", how=how, section=_section(how), preview=kept.get(key))


@blueprint.post(f"/forget/{_HOW}")
def forget(how: forgetting.How) -> Response:
    result = _forget(how, is_preview=False)
    if not result["is_done"]:
        return _show(how, result, "What would go has changed, so nothing was forgotten yet. This is the list now.")
    kept.clear()  # A preview or a draft may hold the text.
    filters: dict[str, Any] = filters_of("forgetting") | ({"project": None} if how == "project" else {})
    if not result["items"]:
        return go_to(_section(how), "Nothing of it was stored, so nothing was erased.", **filters)
    has_conversation = any(item["kind"] == "conversation" for item in result["items"])
    return go_to(
        _section(how),
        f"Forgotten: {result['extent']}.",
        "The agent's own transcripts still have the text, and will not be read again." if has_conversation else None,
        result["unpublished"],
        is_bad=bool(result["unpublished"]),
        **filters,
    )


def _section(how: forgetting.How) -> str:
    return "sessions.index" if how == "session" else "memories.index"


def _forget(how: forgetting.How, is_preview: bool) -> forgetting.Forgetting:
    if not (values := [value for value in request.form.getlist("value") if value]):
        raise MemshareError("Nothing was selected, so nothing was forgotten.")
    how = "project_id" if how == "project" else how
    return call(forgetting.forget, how, values, is_preview, request.form.get("shown", ""))
