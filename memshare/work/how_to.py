"""Answer "How do I run the linter here?" with the command that has worked."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from memshare.capture.commands import LONGEST_COMMAND
from memshare.index.steps import Step, Steps
from memshare.text.terms import is_cjk, simplified, terms
from memshare.work import shell

_LONGEST_QUESTION = 160
_COMMANDS_READ = 1500
_VERBS = "run|start|launch|execute|invoke|build|compile|test|lint|format|deploy|release|migrate|seed|(?:re)?generate"
_QUESTION = re.compile(
    rf"\bhow (?:(?:do|did|can|should|would) (?:i|we|you)|to) (?:usually |normally )?(?:{_VERBS}|type.?check|install)\b"
    r"|\bhow (?:is|are) .{1,40} (?:run|built|started|deployed)\b|\b(?:what|which)(?:['’]s| is"
    r"| was)?(?: the)? (?:\w+ )?command\b"
    r"|(?:怎么|怎样|如何)(?:在本地|才能)?(?:跑|运行|执行|启动|构建|编译|部署|测试|格式化|打包)|(?:什么|哪个|哪条)命令|命令是",
    re.IGNORECASE,
)
# The words in which people ask for a task, and those that its command has.
_TASKS = [
    (re.compile(asked, re.IGNORECASE), re.compile(rf"(?<![\w.])(?:{command})(?![\w.])"))
    for asked, command in (
        (
            r"\blint|代码检查|静态检查",
            "lint|eslint|ruff check|ruff(?= \\.)|flake8|pylint|clippy|rubocop|biome check|go vet",
        ),
        (r"type.?check|\btypes\b|类型检查", "type-?check|tsc|mypy|pyright"),
        (r"\bformat|\bfmt|格式化", "fmt|format|gofmt|prettier|black|rustfmt"),
        (r"\btest|\bspecs?\b|测试|单测", "tests?|pytest|jest|vitest|rspec|phpunit|unittest|tox|nextest"),
        (r"\bbuil[dt]|\bcompile|构建|编译|打包", "build|compile"),
        (r"\bmigrat|迁移", "migrate|migrations?|alembic upgrade"),
        (r"\bdeploy|部署", "deploy"),
        (r"\bserver\b|\bapp\b|启动", "dev|serve|start|runserver|uvicorn|flask run|compose up"),
        (r"\binstall|dependencies|依赖", "install|sync|ci"),
    )
]
_FILLER = frozenset(
    terms(
        """run start launch execute invoke command usually normally project repo repository locally local suite whole
        use used work works worked code right again remind dev development apply database db check checker linter
        formatter typechecker migration dependencies"""
    )
)
_OTHER_JOBS = re.compile(
    r"(?:git|gh|rm|mv|cp|mkdir|touch|chmod|export|for|if|do|done|then|fi)\b|\S+ (?:install|add) \w"
)
_ARGUMENT = re.compile(r"""(?<= )(?:[-"']\S*|\S*[/.:]\S*)""")


class Recipe(NamedTuple):
    command: str
    time: float  # When it last worked.
    session: str  # In which it last worked.
    sessions: int  # In how many it has.


def answer(steps: Steps, projects: Sequence[str], question: str) -> Recipe | None:
    """Return the command that the question asks for, if it is such a question and a command has worked."""
    question = simplified(question)
    if len(question) > _LONGEST_QUESTION or not _QUESTION.search(question):
        return None
    asked, task = next(((asked, task) for asked, task in _TASKS if asked.search(question)), (None, None))
    rest = re.sub(f"(?:{asked.pattern})[a-z]*", " ", question.lower()) if asked else question
    details = {term for term in terms(rest) if term not in _FILLER and not is_cjk(term)}

    def fits(command: str) -> bool:
        return (not task or bool(task.search(command))) and (not details or details <= set(terms(command)))

    return next(iter(working(steps, projects, fits)), None) if task or details else None


def working(steps: Steps, projects: Sequence[str], fits: Callable[[str], bool] = bool) -> list[Recipe]:
    """Return the commands that work and that fit, the best proven first."""
    runs: dict[str, list[Step]] = defaultdict(list)
    for step in steps.latest(projects, "command", _COMMANDS_READ):
        for command in filter(fits, _commands(step)) if fits(step.text) else ():
            runs[command].append(step)
    recipes = []
    for command in sorted(runs, key=lambda command: _rank(command, runs[command]), reverse=True):
        if _works(runs[command]):
            worked = [step for step in runs[command] if step.outcome == "ok"]
            recipes.append(Recipe(command, worked[0].time, worked[0].session, len({step.session for step in worked})))
    return recipes


def _commands(step: Step) -> Iterator[str]:
    """Yield the commands of a line, each with the `cd` or `source` that it needs."""
    if len(step.text) >= LONGEST_COMMAND or "<<" in step.text:
        return
    prefix, parts = "", shell.parts(step.text)
    for part in parts:
        if re.match(r"cd [^/~]|source |\. |export ", part):
            prefix += f"{part} && "
        elif shell.only_looks(part) or _OTHER_JOBS.match(part):
            continue
        elif step.outcome == "ok" or part == parts[-1]:  # Which part of a line failed is not known.
            yield prefix + part


def _works(runs: Sequence[Step]) -> bool:
    """Tell whether it has succeeded, and has not been broken since. A red test has still run."""
    recent = [step.outcome for step in runs if step.outcome in ("ok", "failed")]
    return "ok" in recent[:2] and (recent[0] == "ok" or recent.count("ok") > 2)


def _rank(command: str, runs: Sequence[Step]) -> tuple[float, float]:
    """Rank by the sessions in which it worked. Arguments narrow a command to one job, so each counts against it."""
    sessions = len({step.session for step in runs if step.outcome == "ok"})
    return sessions / (1 + len(_ARGUMENT.findall(command))), runs[0].time
