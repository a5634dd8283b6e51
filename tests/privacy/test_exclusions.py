import pytest

from memshare.hook import variables
from memshare.privacy import exclusions
from memshare.projects.projects import Project


def is_covered(typed, folder, start):
    listed = variables.of({"MEMSHARE_EXCLUDE": typed}, str(start))["MEMSHARE_EXCLUDE"].split(",")
    return exclusions.cover(listed, Project("example.com/acme/other", folder, folder))


@pytest.mark.parametrize(
    "typed",
    [
        *[".", "./", "../shop", "..//shop/.", "$HOME/clients/shop", "${HOME}/clients/shop", " '~/clients/shop/' "],
        *["/else:~/clients/shop", "/else\n.", "/else;.", "~/clients/shop/*", "~/clients/sho?", "clients/shop", "shop"],
        "file://{home}/clients/shop",
    ],
)
def test_a_variable_excludes_a_folder_however_it_is_spelt(tmp_path, typed):
    shop, typed = tmp_path / "clients/shop", typed.replace("{home}", str(tmp_path))
    assert is_covered(typed, shop, shop)
    assert is_covered(typed, shop / "api", shop)
    assert not is_covered(typed, tmp_path / "clients/shopping", shop)


def test_a_relative_folder_in_the_settings_is_excluded_wherever_it_is(tmp_path):
    shop = tmp_path / "clients/shop"
    project = Project(str(shop), shop, shop)
    assert [exclusions.cover([each], project) for each in ("./shop", "clients", "client", "shop/api")] == [1, 1, 0, 0]


def test_a_folder_with_brackets_in_its_name_is_no_pattern(tmp_path):
    assert is_covered(".", tmp_path / "[old] shop", tmp_path / "[old] shop")
