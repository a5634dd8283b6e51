from flask import Blueprint, abort, render_template, request
from werkzeug import Response

from memshare.display import count
from memshare.server.api import dreaming
from memshare.server.api.browsing import diary
from memshare.store.dreams import PROPOSED
from memshare.web.pages import call, go_to, require_unpaused, window

blueprint = Blueprint("dreams", __name__)

_DREAM = "/dreams/<int(max=1000000000000):number>"


@blueprint.before_request
def refuse_changes_while_paused() -> None:
    if request.method == "POST":
        require_unpaused()


@blueprint.get("/dreams")
def index() -> str:
    page = window(7)
    status, coming = call(dreaming.dream_status), call(diary.next_dream)
    found = call(diary.diary, most_changes=12, **page)
    return render_template("dreams.html", status=status, coming=coming, **found, **page)


@blueprint.get("/dreams/candidates")
def candidates() -> str:
    listed, policy = call(dreaming.promote, apply=False), call(dreaming.dream_status)["policy"]
    return render_template("candidates.html", candidates=listed, policy=policy, **window(50))


@blueprint.get(_DREAM)
def entry(number: int) -> str:
    page = window(100)
    dream = call(diary.diary_entry, number=number, **page) or abort(404, "The diary has no such dream.")
    return render_template("dream.html", dream=dream, **page)


@blueprint.post(f"{_DREAM}/undo")
def undo(number: int) -> Response:
    result = call(dreaming.undo_dream, number)
    if not result["left"]:
        return go_to(".index", "The dream is undone.")
    counts = f"Of {count(result['reversed'] + result['left'], 'change')}, {result['left']:,} could not be undone"
    return go_to(".index", f"{counts}, because the memory has changed since.")


@blueprint.post(f"{_DREAM}/accept")
def accept(number: int) -> Response:
    result = call(dreaming.accept_dream, number)
    if result["outcome"] == PROPOSED:
        return go_to(".index", "Nothing was changed, since it would now change much more. Look again.", is_bad=True)
    if not result["changes"]:
        return go_to(".index", "None of those changes is needed any more, so nothing was changed.")
    return go_to(".index", f"The dream went ahead, and made {count(len(result['changes']), 'change')}.")


@blueprint.post(f"{_DREAM}/reject")
def reject(number: int) -> Response:
    call(dreaming.reject_dream, number)
    return go_to(".index", "Those memories stay as they are, and later dreams will leave them alone.")
