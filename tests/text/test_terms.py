import pytest

from memshare.text.terms import terms


@pytest.mark.parametrize(
    ("stored", "query"),
    [
        ("今天討論了部署方案和API配置", "部署"),
        ("今天討論了部署方案和API配置", "API配置"),
        ("今天討論了部署方案和API配置", "讨论"),
        ("讨论了软件", "討論"),
        ("raise maxRetryCount", "max_retry_count"),
        ("raise MAX_RETRY_COUNT", "retries"),
        ("the HTTPServer class", "http server"),
        ("built with C++17", "c++"),
        ("ＡＰＩ", "api"),
        ("Größe der Датчик", "größe датчик"),
    ],
)
def test_a_query_meets_the_stored_text(stored, query):
    assert terms(query)
    assert set(terms(query)) <= set(terms(stored))


def test_languages_named_by_punctuation_stay_apart():
    assert terms("C C++ C#") == ["c", "c++", "c#"]
