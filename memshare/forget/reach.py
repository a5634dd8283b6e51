"""Rule out, by ids alone, what a forget's items cannot cover. Most forgets concern one project among many.

Whatever is left is judged in full, so these tests may let too much through, but never too little.
"""

from functools import cache, partial

from memshare.privacy.forgotten import Forgotten, quote_name, summary_name
from memshare.projects import projects
from memshare.store import sessions
from memshare.store.database import Database
from memshare.store.memories import Memories
from memshare.store.summaries import Summary


class Reach:
    def __init__(self, database: Database, forgotten: Forgotten) -> None:
        self._database, self._forgotten = database, forgotten
        self.names = cache(partial(projects.names, database))
        self.has_project = cache(lambda project: forgotten.concerns(self.names(project)))

    def has_session(self, session: str, project: str) -> bool:
        """Tell whether more of a session can be covered than the messages that are named."""
        return self.has_project(project) or self._forgotten.has(session)

    def projects_of(self, session: str) -> set[str]:
        return {sessions.project_of(self._database, session), *sessions.projects_of(self._database, session)}

    def has_summary(self, summary: Summary) -> bool:
        return self.has_session(summary.session, summary.project) or self._forgotten.has(summary_name(summary.session))

    def memories(self) -> set[str]:
        """Return the ids of the memories that may be covered, or may lose a quote."""
        memories, has = Memories(self._database), self._forgotten.has
        has_session = cache(lambda id: any(self.has_session(id, project) for project in self.projects_of(id)))
        ids = {id for id, project in memories.projects() if self.has_project(project) or has(id)}
        return ids | {
            id
            for id, event, session, message in memories.quoted_places()
            if has_session(session) or has(message) or has(quote_name(event))
        }
