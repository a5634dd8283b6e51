"""A patched JSON5 text has the new value, and keeps every comment."""

import json

import json5
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memshare.hosts.installer.edits import Value
from memshare.hosts.installer.json_text import Patcher
from memshare.hosts.installer.syntax import JSON5

KEYS = st.sampled_from(["a", "b", "c // d", "記"])
VALUES = st.recursive(
    st.sampled_from([1, 2, None, "x", 'a "/* b */", }']),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)
OBJECTS = st.dictionaries(KEYS, VALUES, max_size=4)
GAPS = st.sampled_from(["", " ", "\n  ", " // it's, }\n", '/* ", */', "\r\n\t"])


def written(value, draw):
    """Write a value with any layout, with or without trailing commas."""
    if not isinstance(value, dict | list):
        return json.dumps(value)
    labels = [f"{json.dumps(key)}:" for key in value] if isinstance(value, dict) else [""] * len(value)
    items = value.values() if isinstance(value, dict) else value
    members = [draw(GAPS) + label + written(item, draw) + draw(GAPS) for label, item in zip(labels, items, strict=True)]
    body = ",".join(members) + ("," if members and draw(st.booleans()) else "") + draw(GAPS)
    return f"{{{body}}}" if isinstance(value, dict) else f"[{body}]"


@given(OBJECTS, OBJECTS, st.data())
def test_any_value_can_become_any_other(old, new, data):
    assert json5.loads(Patcher(written(old, data.draw), json5.loads).patched(old, new)) == new


@given(OBJECTS, st.data())
def test_adding_and_removing_keeps_the_comments(old, data):
    text, new = written(old, data.draw), old | {"ours": {"x": [1]}}
    back = Patcher(Patcher(text, json5.loads).patched(old, new), json5.loads).patched(new, old)
    assert "".join(back.split()) == "".join(text.split())
    assert json5.loads(back) == old


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("{\n\ta: 1 // One.\n}\n", '{\n\ta: 1, // One.\n\t"ours": [\n\t\t2\n\t]\n}\n'),
        ("{a: 1,} // Mine.", '{a: 1, "ours": [2],} // Mine.'),
        ("{\n  // Nothing yet.\n}", '{\n  // Nothing yet.\n  "ours": [\n    2\n  ]\n}'),
    ],
)
def test_a_new_member_follows_the_layout_and_goes_without_a_trace(before, after, tmp_path):
    edit = Value(what="it", path=tmp_path, keys=["ours"], syntax=JSON5, value=[2])
    assert edit.added(before.encode()).decode() == after
    assert edit.removed(after.encode()).decode() == before
