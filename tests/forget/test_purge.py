import shutil

from memshare.forget.purge import purge
from memshare.store import backups
from tests.support.machine import Machine

THEIRS = {
    "agents/reviewer.md": "Review the diff.",
    "agents/main/sessions/1.jsonl": '{"type":"session","id":"1"}\n',
    "logs/backup.log": "done",
    "memories/holiday.md": "- Sardinia",
    "memories/.git/HEAD": "ref: refs/heads/main",
    "dreams/2026-01-01.md": "I was flying.",
    "index/books.txt": "A to Z",
    "inbox/mail.jsonl": "{}",
    "disabled/cron.sh": "exit",
    "variables/prod.env": "PORT=80\n",
}


def used(root):
    with Machine(root, root / "hub") as machine:
        machine.hub.mkdir()
        machine.converse("shop", "From now on, always run the linter before you commit.")
        machine.forget(machine.remember("The vault is behind the painting."))
        machine.remember("Prefer tabs.", scope="user")
        machine.distill()
        machine.dream()
        machine.sync()
        backups.take(machine.home, machine.state.database)
    return machine.home


def test_nothing_is_left_of_a_folder_of_our_own(tmp_path):
    home = used(tmp_path)
    assert (purge(home), home.root.exists()) == ([], False)


def test_the_users_files_stay_whatever_they_are_called(tmp_path):
    home, theirs = used(tmp_path), THEIRS | {"config.toml": 'theme = "dark"\n'}
    for name, content in theirs.items():
        (home.root / name).parent.mkdir(parents=True, exist_ok=True)
        (home.root / name).write_text(content)
    assert {path.name for path in purge(home)} == {name.partition("/")[0] for name in theirs}
    left = {str(path.relative_to(home.root)): path.read_text() for path in home.root.rglob("*") if path.is_file()}
    assert left == theirs


def test_an_index_on_another_disk_is_deleted_there(tmp_path):
    home = used(tmp_path)
    home.index.symlink_to(disk := shutil.move(home.index, tmp_path / "disk"))
    purge(home)
    assert list(disk.iterdir()) == []
