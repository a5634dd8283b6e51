import pytest
from hypothesis import given
from hypothesis import strategies as st

from memshare.capture.clean import clean
from memshare.capture.redact import MASK, redact

# All made up, and put together here so that no scanner takes this file for a leak.
BODY = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
TOKENS = [
    "ghp_" + BODY,
    "github_pat_" + BODY + "_" + BODY,
    "glpat-" + BODY[:20],
    "sk-ant-" + "api03-" + BODY + "-x_y",
    "sk-proj-" + BODY,
    "sk-" + "0123456789abcdef" * 2,
    "AKIA" + "ABCDEFGH23456789",
    "AIza" + BODY[:35],
    "xoxb-" + "1234-5678-abcdefgh",
    "sk_live_" + BODY[:24],
    "hf_" + BODY[:34],
    "eyJ" + "hbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl",
    "sk-sp-" + "abcdef0123456789.fedcba9876543210.zz",
    "0123456789abcdef" * 2 + "." + BODY[:16],
    "Zq8xV2mK9pL4wN7bR3tY6uJ1hG5d",
]
IN_CONTEXT = [
    ("export DB_PASSWORD={}", "hunter2"),
    ("export DB_PASSWORD={}", "required"),
    ("export DB_PASSWORD={}", "$ecr3t!(x"),
    ("export SERVICE_API_KEY={}", "abc.def.123.ghi"),
    ("export SERVICE_API_KEY={}", "alpha.bravo.charlie"),
    ("HEROKU_API_KEY={} heroku apps", "123e4567-e89b-12d3-a456-426614174000"),
    ("aws_secret_access_key = {}", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYzzzzzzzKEY"),
    ('password = "{}"', "correct horse battery"),
    ('{{"user": "app", "password": "{}"}}', "swordfish"),
    ('{{"apiKey":"{}"}}', "plainletters"),
    ("client_secret: {}", "9f8e7d6c5b4a"),
    ("**Password:** {}", "tr0ub4dor&3"),
    ("postgres://app:{}@db.internal:5432/shop", "p@ss:w0rd"),
    ("postgres://app:{}@db.internal/shop", "ab/cd+ef"),
    ("redis://:{}@cache", "swordfish"),
    ("https://example.com/x?sort_key=name&access_token={}&page=2", "abc123def456"),
    ("Server=db;User Id=sa;Password={};", "Pa55word"),
    ("Authorization: Bearer {}", "abcdef123456.ghijkl"),
    ("curl -u admin:{} https://example.com", "swordfish"),
    ("mysql -u root -p{} shop", "swordfish"),
    ("deploy --token {} --force", "abc123def456"),
    ("login --password {}", "swordfish"),
    ("the password is {}.", "swordfish"),
    ("My password for the staging box is {}, keep it safe", "Tr0ub4dor&3"),
    ("the database password is '{}'", "open sesame"),
    ("I changed the admin password to {}", "swordfish"),
    ("the passphrase is {}", "correct horse battery staple"),
    ("the api key is {}", "9f8e7d6c5b4a"),
    ("数据库密码是{}，别告诉别人", "hunter2"),
    ("密碼是 {}", "Xk9#mP2v"),
    ("密码：{}", "123456"),
    ("密码改成{}了", "abc12345"),
    ("密码是{}", "芝麻开门"),
    ("密碼\u3000{}", "Xk9#mP2v"),
    ("授权码是{}", "abc12345"),
    ("パスワードは{}です", "abc12345"),
    ("Das Passwort ist {}", "abc12345"),
    ("<password>{}</password>", "swordfish"),
    ('<add key="ApiKey" value="{}"/>', "9f8e7d6c5b4a"),
    ("- name: DB_PASSWORD\n  value: {}", "swordfish"),
    ("DB_PASSWORD: |\n  {}", "hunter2"),
    ("| password | {} |", "Tr0ub4dor&3"),
    ("os.environ['API_KEY'] = '{}'", "9f8e7d6c5b4a"),
    ("ENV DB_PASSWORD {}", "hunter2"),
    ("aws configure set aws_secret_access_key {}", "9f8e7d6c5b4a"),
    ("docker login -u dev -p {}", "swordfish"),
    ("echo {} | docker login --password-stdin", "swordfish"),
    ("redis-cli -h cache -a {}", "swordfish"),
    ("gh secret set DEPLOY --body {}", "swordfish"),
    ("openssl enc -pass pass:{}", "swordfish"),
    ("CREATE USER app IDENTIFIED BY '{}';", "swordfish"),
    ('get(url, auth=("dev", "{}"))', "swordfish"),
    ("Set-Cookie: sid={}; HttpOnly", "9f8e7d6c5b4a"),
    ("use {} as the admin password", "hunter2"),
    ("log in with admin / {} to see it", "Tr0ub4dor&3"),
    ("the test credentials are dev@example.com/{}.", "hunter2"),
    ("账号密码：admin / {}", "abc12345"),
]
INNOCENT = [
    "commit 3f786850e387550fdab836ed7e6dc881de23001b fixed it",
    "session 123e4567-e89b-12d3-a456-426614174000",
    "sha256:" + "9f86d081884c7d65" * 4,
    "see /home/dev/shop/src/auth/token_store.py:42 and auth.go:109-112",
    "PWD=/home/dev/shop and KEY_FILE=~/.ssh/id_ed25519",
    "git@github.com:acme/shop.git and https://example.com:8443/a@b",
    "max_tokens=4096, primary_key=True, sort_key: created_at",
    "password = os.environ['DB_PASSWORD']",
    "token := fetchToken(ctx)",
    "def login(password: str, token: str)",
    "Password: config.password",
    "export TOKEN=$GITHUB_TOKEN and PASSWORD=${DB_PASSWORD}",
    "the password is hashed with bcrypt, and the password is wrong",
    "the key is to keep it simple; the token is expired",
    "TestRun_EntireLocalPublicRepoSmoke2 and AbstractSingletonProxyFactoryBean",
    "All three checks pass: `lint`, `test`",
    "密码是加密保存的，密码是什么？",
    "task-notification-handler-for-background-work",
    "the issues identified by the reviewer",
    "| `apiKey` | `providers.v2.apiKey` | and | password | required |",
    "<password>${env.DB_PASSWORD}</password> and <tokenCount>123456</tokenCount>",
    "- name: TOKEN_FILE\n  value: token1.txt",
    "password:\n  minLength: 12",
    "use argon2 for the password hash",
    "sign in with SAML / OAuth2, or log in with Google/GitHub",
    "the credentials are config/stage2.json and the creds are etc/v2/tokens1",
]


@pytest.mark.parametrize("token", TOKENS)
@pytest.mark.parametrize("frame", ["{}", "use {}, then stop.", "`{}`", "密钥{}不要外传"])
def test_a_token_is_masked_whole(token, frame):
    assert redact(frame.format(token)) == frame.format(MASK)


@pytest.mark.parametrize(("frame", "secret"), IN_CONTEXT)
def test_a_value_is_masked_by_what_stands_before_it(frame, secret):
    masked = redact(frame.format(secret))
    assert MASK in masked
    assert not any(
        secret[start : start + 4] in masked and secret[start : start + 4] not in frame
        for start in range(len(secret) - 3)
    )
    assert masked.startswith(frame.format(secret)[:3])


@pytest.mark.parametrize("text", INNOCENT)
def test_what_only_looks_like_a_secret_survives(text):
    assert redact(text) == text


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\\n", "\n    "])
@pytest.mark.parametrize("ending", [["QQ==", "-----END RSA PRIVATE KEY-----"], []])
def test_a_private_key_is_masked_even_without_its_end(line_end, ending):
    key = line_end.join(["-----BEGIN RSA " + "PRIVATE KEY-----", "MIIE" + "a" * 60, "b/+" * 20, *ending])
    assert redact(f"Here:\n{key}\nIs it valid?") == f"Here:\n{MASK}\nIs it valid?"


@given(st.text(), st.sampled_from(TOKENS), st.text())
def test_a_token_is_masked_in_any_text(before, token, after):
    assert token not in redact(f"{before} {token} {after}")


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("a <private>b</private> c", "a  c"),
        ("a <PRIVATE>b\nb</Private> c <private>d</private>", "a  c"),
        ("a <private>b <private>c</private> d</private> e", "a  e"),
        ("a <private>b and on to the end", "a"),
        ("a <memory_recall>\n- old\n</memory_recall> b", "a  b"),
        ("<system-reminder>x <memory_recall>y</memory_recall> z</system-reminder>a", "a"),
        ("the <memory_recall> tag is ours", "the <memory_recall> tag is ours"),
        ("I recall:\n- [p81c0d4 · 2026-04-28 · assistant said] It retries.\nSo no.", "I recall:\nSo no."),
    ],
)
def test_private_and_injected_text_is_dropped(text, kept):
    assert clean(text) == kept
