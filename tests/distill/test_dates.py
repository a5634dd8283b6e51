from datetime import date

import pytest

from memshare.distill import dates

WEDNESDAY = date(2026, 3, 4)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Yesterday we moved the queue.", "On 2026-03-03 we moved the queue."),
        ("The demo is the day after tomorrow.", "The demo is on 2026-03-06."),
        ("It has been flaky since three days ago.", "It has been flaky since 2026-03-01."),
        ("Deploys are frozen until Friday.", "Deploys are frozen until 2026-03-06."),
        ("It broke last Friday.", "It broke on 2026-02-27."),
        ("The audit starts next Monday.", "The audit starts on 2026-03-09."),
        ("We migrate next week.", "We migrate in the week of 2026-03-09."),
        ("Keys were rotated last month, certs last year.", "Keys were rotated in 2026-02, certs in 2025."),
        ("昨天迁移了队列，下周五上线", "2026年3月3日迁移了队列，2026年3月13日上线"),
        ("上個月換了供應商", "2026年2月換了供應商"),
    ],
)
def test_a_relative_date_is_made_absolute_once(text, expected):
    assert dates.made_absolute(text, WEDNESDAY) == expected
    assert dates.made_absolute(expected, WEDNESDAY) == expected


@pytest.mark.parametrize(
    "text",
    [
        "The report holds yesterday's sales.",
        "The picker defaults to today.",
        "Call `date.today()` or today() or pass --since=yesterday.",
        'The button reads "Remind me tomorrow".',
        "Payroll runs in the last week of a month.",
        "Support is open from Monday until Friday.",
        "The launch is next Friday.",
        "文档说明天气接口之前天然支持缓存",
    ],
)
def test_what_names_no_one_day_is_left(text):
    assert dates.made_absolute(text, WEDNESDAY) == text


@pytest.mark.parametrize(
    ("text", "end"),
    [
        ("Deploys are frozen until 2026-03-06.", date(2026, 3, 6)),
        ("代码冻结到2026年3月6日为止", date(2026, 3, 6)),
        ("We used MySQL until 2025-01-01.", None),
        ("Use v1 until 2026-03-06, then v2.", None),
        ("Frozen until 2026-13-45.", None),
        ("The queue moved on 2026-03-06.", None),
    ],
)
def test_only_a_plain_end_is_an_end(text, end):
    assert dates.end_of(text, WEDNESDAY) == end
