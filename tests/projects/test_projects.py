import shutil

import pytest

from memshare.privacy import exclusions
from memshare.projects import remotes
from memshare.projects.projects import resolve
from memshare.store.database import Database
from memshare.system import file_system


@pytest.fixture
def project_of(home):
    return lambda folder: resolve(Database(home), str(folder))


@pytest.mark.parametrize(
    "url",
    [
        "git@github.com:Acme/shop.git",
        "https://github.com/acme/shop",
        "https://dev:made-up@github.com/acme/shop.git/",
        "ssh://git@github.com:22/acme/shop.git",
        "github.com/acme/shop",
    ],
)
def test_every_spelling_of_a_remote_is_one_name(url):
    assert remotes.name(remotes.spelling(url)) == "github.com/acme/shop"


@pytest.mark.parametrize("remote", [None, "git@example.com:acme/api.git"])
def test_subfolders_worktrees_and_clones_are_one_project(bare, project_of, remote):
    main, namesake = bare.project("a/api", remote), bare.project("b/api")
    (main / "src").mkdir()
    bare.git(main, "worktree", "add", bare.home / "worktree")
    bare.git(bare.home, "clone", main, "clone")
    views = [main, main / "src", bare.home / "worktree", bare.home / "clone"]
    assert len({project_of(view).id for view in views}) == 1
    assert not set(project_of(main).ids) & set(project_of(namesake).ids)
    shutil.rmtree(bare.home / "worktree")
    assert project_of(bare.home / "worktree").id == project_of(main).id


@pytest.mark.parametrize("place", ["shop-refunds", "shop/.claude/worktrees/refunds"])
def test_a_file_in_a_worktree_has_its_name_within_the_project(bare, project_of, place):
    main, tree = bare.project("shop"), bare.home / place
    bare.git(main, "worktree", "add", tree)
    (tree / "api").mkdir()
    project_of(tree / "api")
    shutil.rmtree(tree)
    assert project_of(main).relative(str(tree / "api/pay.py")) == "api/pay.py"
    assert project_of(main).relative(str(bare.home / "other/api/pay.py")) is None


@pytest.mark.parametrize("remote", [None, "https://example.com/acme/shop"])
@pytest.mark.parametrize("target", ["../../../.git", "git"])
def test_a_jujutsu_workspace_has_its_repositorys_project(bare, project_of, remote, target):
    main, workspace = bare.project("shop", remote), bare.home / "review"
    (store := main / ".jj/repo/store").mkdir(parents=True)
    (store / "git_target").write_text(target)
    if target == "git":
        (main / ".git").rename(store / "git")
    (workspace / ".jj").mkdir(parents=True)
    (workspace / "src").mkdir()
    (workspace / ".jj/repo").write_text("../../shop/.jj/repo")
    assert project_of(workspace / "src").id == project_of(main).id == ("example.com/acme/shop" if remote else str(main))


def test_the_remote_in_a_transcript_counts_only_for_a_folder_that_was_never_seen(bare, home, project_of):
    database, url = Database(home), "git@example.com:acme/shop.git"
    gone, seen = bare.home / "gone", bare.project("seen", "https://example.com/acme/blog")
    orphaned = project_of(gone).id
    assert resolve(database, str(gone), url).ids == ("example.com/acme/shop", orphaned) == project_of(gone).ids
    assert resolve(database, str(seen), url).id == "example.com/acme/blog"
    shutil.rmtree(seen)
    assert resolve(database, str(seen), url).id == "example.com/acme/blog"


def test_adding_a_remote_loses_nothing(bare, project_of):
    folder = bare.project()
    before = project_of(folder).id
    bare.git(folder, "remote", "add", "origin", "https://example.com/acme/shop")
    assert project_of(folder).ids == ("example.com/acme/shop", before)
    assert before in project_of(bare.project(remote="git@example.com:acme/shop")).ids


def test_moving_a_folder_loses_nothing(bare, project_of):
    folder = bare.project()
    if not file_system.folder_identity(str(folder)):
        pytest.skip("this file system records no birth times")
    before = project_of(folder).id
    assert before in project_of(folder.rename(bare.home / "moved")).ids


def test_a_new_folder_on_a_reused_inode_is_a_new_project(bare, project_of):
    first = bare.project()
    before = project_of(first).id
    shutil.rmtree(first)
    assert before not in project_of(bare.project()).ids


def test_two_projects_from_one_template_stay_apart(bare, project_of):
    folders = [bare.project(name, "https://example.com/acme/template") for name in ("one", "two")]
    for folder in folders:
        project_of(folder)
        bare.git(folder, "remote", "set-url", "origin", f"https://example.com/acme/{folder.name}")
        project_of(folder)
    assert "example.com/acme/two" not in project_of(folders[0]).ids


def test_a_dotfiles_repository_does_not_swallow_the_home_folder(bare, project_of, monkeypatch):
    monkeypatch.setenv("HOME", str(bare.home))
    bare.git(bare.home, "init")
    (bare.home / "notes").mkdir()
    assert project_of(bare.home / "notes").id == str(bare.home / "notes")


def test_exclusions_match_whole_names(bare, project_of):
    project = project_of(bare.project("clients/acme", "git@example.com:acme/shop.git"))
    for exclusion in (str(bare.home / "clients") + "/", "example.com/acme", "https://example.com/acme/shop.git"):
        assert exclusions.cover([exclusion], project)
    assert not exclusions.cover([str(bare.home / "client"), "example.com/acme/sho"], project)
