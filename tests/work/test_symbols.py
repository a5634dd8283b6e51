import pytest

from memshare.work import symbols
from tests.support.git import Git

SOURCES = {
    "a.py": "class Cart:\n  def add(self):\n    pass\n\n  async def total(self):\n    if tax(1):\n      OLD\n",
    "a.c": "static char *total(int a,\n    int b)\n{\n  struct cart *c;\n  if (a) {\n    free(b);\n    OLD;\n  }\n}\n",
    "a.go": "func (c *Cart) total(tax int) error {\n\tfor i := range f(x) {\n\t\tOLD\n\t}\n}\n",
    "a.rs": "impl Cart {\n    pub(crate) fn total<T>(&self) -> u8 {\n        match f(x) {\n            OLD\n",
    "a.ts": "class Cart {\n  private async total(tax: number): Promise<void> {\n    if (tax) {\n      OLD;\n",
    "a.js": "export const total = async (tax) => {\n  items.forEach((item) => {\n    OLD;\n",
    "a.java": "class Cart {\n  public List<Item> total(int tax) throws Oops {\n    } else if (x) {\n      OLD;\n",
    "a.rb": "module Shop\n  def self.total\n    OLD\n  end\nend\n",
}


@pytest.fixture
def changed(tmp_path):
    git = Git(tmp_path)
    git("init")
    git.commit("Start")

    def changed(name, before, after):
        git.commit("Before", {name: before})
        hash = git.commit("After", {name: after})
        return symbols.of_commits(tmp_path, [hash]).get(hash, [])

    return changed


@pytest.mark.parametrize("name", SOURCES)
def test_a_change_is_credited_to_the_function_around_it(changed, name):
    assert changed(name, SOURCES[name], SOURCES[name].replace("OLD", "NEW")) == ["total"]


def test_a_new_function_is_not_credited_to_the_one_before_it(changed):
    before = "def add():\n    pass\n"
    assert changed("a.py", before, f"{before}\n\n# Sum it up.\n@cache\ndef total():\n    return add()\n") == ["total"]


def test_prose_has_no_functions(changed):
    assert changed("a.md", "Prices (in cents)\nOLD\n", "Prices (in cents)\nNEW\ndef total():\n") == []
