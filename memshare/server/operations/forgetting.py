"""forget, in its several forms."""

from memshare.capture import forget as forms
from memshare.capture.erasure import Erasure, carry_out
from memshare.server.request import Json, Request
from memshare.store.ids import is_memory_id
from memshare.store.memories import OPENCLAW

_EXAMPLES = 10


def forget(request: Request, how: str, values: list[str], preview: bool) -> Json:
    state, worker = request.state, request.worker

    def run() -> Json:
        while worker.catch_up_live():
            pass
        worker.catch_up_openclaw()
        erasure = _plan(request, how, values)
        if not preview:
            carry_out(erasure, state.home, state.database, state.index)
            worker.sync_memories()
        texts = [*(memory.text for memory in erasure.memories.values()), *erasure.texts]
        return {"count": len(texts), "memories": len(erasure.memories), "examples": texts[: _EXAMPLES * preview]}

    result = worker.run(run)
    return {**result, "unpublished": None if preview else request.distiller.openclaw.follow_changes()}


def _plan(request: Request, how: str, values: list[str]) -> Erasure:
    home, memories = request.state.home, request.state.memories
    if how == "session":
        return forms.of_session(home, memories, values[0])
    if how == "matching":
        return forms.of_matches(home, memories, values[1], [*request.project(values[0]).ids, OPENCLAW])
    if how == "project":
        return forms.of_project(home, memories, request.project(values[0]).ids)
    passages = [request.state.index.catalog.find(id) for id in values if not is_memory_id(id)]
    return forms.of_items(home, memories, passages, [memories.find(id) for id in values if is_memory_id(id)])
