"""Switch memshare off for one session, from inside it."""

from memshare.client import operation
from memshare.forget import erasure
from memshare.server.api.context import Context

SWITCHED_OFF = "memshare is off for this session, and erases what it had stored of it."


@operation
def keep_session_out(context: Context, session: str) -> None:
    """Store and recall nothing more for the session, and erase what it has stored."""
    context.writer.write(lambda: erasure.keep_session_out(context.state, session))
    context.publish_changes()
