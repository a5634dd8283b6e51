"""Each case's candidates, gathered once from real indexes, so that weights can be tried without searching again."""

import random
from collections.abc import Iterator
from dataclasses import dataclass

from benchmarks import cases
from benchmarks.cases import Case
from memshare.capture import session_files
from memshare.home import Home
from memshare.hosts.registry import DEFAULT
from memshare.index.catalog import PASSAGE, Passage
from memshare.index.embedding import cache
from memshare.index.embedding.embedder import Embedder
from memshare.index.index import Index
from memshare.recall import candidates, query
from memshare.recall.candidates import Pool
from memshare.recall.model import Model
from tests.support.sandbox import CACHE, Sandbox

STORES = ("whole", "session", "exchange")
_CROSSED_PROMPTS = 200


@dataclass
class Trial:
    case: Case
    store: str  # The whole corpus, one session of it, or three passages. The small ones hold the answer, if any.
    pool: Pool
    keyword_pool: Pool  # The same with no embedding model.

    @property
    def corpus(self) -> str:
        return self.case.corpus.replace("told", "evaluator")


def load_model(name: str) -> Model:
    return Model(Embedder(CACHE / "memshare" / "models" / cache.prepared_folder(name).name))


def gather(model_name: str) -> list[Trial]:
    labelled = cases.load()
    trials: list[Trial] = []
    real_prompts: list[str] = []
    # git-sync goes first: its users' own prompts are then tried on the evaluator corpus, where they deserve silence.
    for corpus in dict.fromkeys(case.corpus for case in labelled):
        with Sandbox(MEMSHARE_MODEL=model_name) as box:
            cases.load_history(box, corpus)
            box.run("ingest")
            box.run("server", "stop")
            home = Home(box.data)
            model = load_model(model_name)
            chosen = [case for case in labelled if case.corpus == corpus]
            if corpus == "evaluator":
                chosen += [Case("crossed", corpus, "foreign", prompt, ()) for prompt in real_prompts]
            trials += _trials(chosen, Index(home.index), Index(box.root / "small"), model)
            entries = [line.entry for path in home.session_files() for line in session_files.read(path)]
            prompts = sorted({entry.text for entry in entries if entry.kind == "user"} - {c.prompt for c in labelled})
            real_prompts = random.Random(1).sample(prompts, min(_CROSSED_PROMPTS, len(prompts)))
    return trials


def _trials(chosen: list[Case], whole: Index, small: Index, model: Model) -> Iterator[Trial]:
    rows = whole.catalog.with_vectors(whole.catalog.column("SELECT key FROM passages WHERE kind = ?", PASSAGE))
    rows.sort(key=lambda row: (row[0].time, row[0].position, row[0].text))
    generator = random.Random(1)
    small.catalog.use_model(model.embedder.fingerprint)
    places = []
    for number, case in enumerate(chosen):
        answers = [row for row in rows if case.is_answered_by(row[0].text)]
        centre = generator.choice(answers or rows)[0]
        session = [row for row in rows if row[0].session == centre.session]
        _copy(small, centre.session, session)
        _copy(small, str(number), [row for row in session if abs(row[0].position - centre.position) <= 1])
        places.append([(whole, centre.project), (small, centre.session), (small, str(number))])
    small.refresh()
    for case, stores in zip(chosen, places, strict=True):
        for asked in query.queries(DEFAULT.searched_text(case.prompt))[:1]:
            for store, (index, project) in zip(STORES, stores, strict=True):
                pools = (candidates.gather(index, used, asked, [PASSAGE], [project]) for used in (model, None))
                yield Trial(case, store, *pools)


def _copy(index: Index, project: str, rows: list[tuple[Passage, bytes | None]]) -> None:
    catalog = index.catalog
    if not catalog.select("session = ? LIMIT 1", project):
        with catalog.transaction():
            catalog.add(
                [passage._replace(id=passage.id + project, project=project, session=project) for passage, _ in rows]
            )
            keys = catalog.column("SELECT key FROM passages WHERE session = ? ORDER BY key", project)
            catalog.add_vectors([(key, vector) for key, (_, vector) in zip(keys, rows, strict=True)])
