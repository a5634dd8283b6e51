import pytest

from memshare.memories import duplicates

LONG = "Before each release the {} job must copy all new rows from one cluster to its standby and then {} the result"
CHINESE = "每次发布之前{}负责把订单数据库里新增的数据同步到备用集群并且{}检查同步结果"


def are_duplicates(one, other):
    return bool(set(duplicates.wordings(one)) & set(duplicates.wordings(other))) and duplicates.are_alike(one, other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Run the linter before a commit.", "run the `linter` before a commit!"),
        ("Run the linter before a commit.", "Before a commit, run the linter."),
        (LONG.format("export", "verify"), LONG.format("export", "also verify")),
        (CHINESE.format("张三", ""), CHINESE.format("张三", "要") + "。"),
        ("部署前要先跑测试", "部署前要先跑測試。"),
    ],
)
def test_the_same_statement_is_a_duplicate(one, other):
    assert are_duplicates(one, other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        *(
            (LONG.format(one, "verify"), LONG.format(other, "verify"))
            for one, other in [
                ("port 3100", "port 3200"),
                ("v1.5", "v15"),
                ("two", "three"),
                ("staging", "production"),
                ("export", "billing export"),
                ("C", "C++"),
                ("-f", "-F"),
                ("service A", "service"),
            ]
        ),
        (LONG.format("export", "verify"), LONG.format("export", "never verify")),
        (LONG.format("export", "do verify"), LONG.format("export", "don't verify")),
        ("The gateway calls the ledger.", "The ledger calls the gateway."),
        (CHINESE.format("张三", ""), CHINESE.format("张四", "")),
        (CHINESE.format("张三", "要"), CHINESE.format("张三", "不要")),
        ("Use the linter.", "Always use a linter."),
    ],
)
def test_another_number_name_negation_or_order_is_not(one, other):
    assert not are_duplicates(one, other)
