import random
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import masking
from memshare.privacy.clean import clean
from memshare.privacy.redact import MASK, redact

DEVELOPMENT_FORMS = next(path for path in masking.FILES if path.stem == "masking")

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
# Each must lose its value and nothing else.
EXACT = [
    ("curl https://example.com \\\n  -u admin:{} -v", "swordfish"),
    ('password: str = "{}"', "swordfish"),
    ('const apiKey: string = "{}";', "9f8e7d6c5b4a"),
    ("POSTGRES_PASSWORD: ${{DB_PASSWORD:-{}}}", "swordfish"),
    ("POSTGRES_PASSWORD: {}", "springcleaning"),
    ("DB_PW={} ./run", "swordfish"),
    ("DB_PASSWORD_PROD={}", "swordfish"),
    ("app:{}@tcp(db:3306)/shop", "swordfish"),
    ("https://example.com/?X-Amz-Signature={}&page=2", "9f8e7d6c5b4a3210"),
    ("https://hooks.example.com/services/T1/B2/{}", BODY),
    ("curl -b 'theme=dark; sessionid={}'", "9f8e7d6c5b4a3210"),
    ("define('DB_PASSWORD', '{}');", "swordfish"),
    ('password = os.getenv("DB_PASSWORD", "{}")', "swordfish"),
    ("secret = process.env.JWT_SECRET || '{}'", "swordfish"),
    ('smtp.login("ann", "{}")', "swordfish"),
    ('{{"password":\n  "{}"}}', "swordfish"),
    ('password = "{}"', "Correct Horse Battery 9"),
    ("AWS Secret Access Key [None]: {}", "/" + BODY),
    ("machine example.com login ann password {}", "swordfish"),
    ("docker login example.com -u ann -p {} -q", "swordfish"),
    ("sqlcmd -S db -U sa -P '{}'", "swordfish"),
    ("htpasswd -b .htpasswd ann {}", "swordfish"),
    ("unknown-tool --as admin -x {}", "Summer#2024"),
    ("| user | password |\n|---|---|\n| ann | {} |", "swordfish"),
    ("user,password,role\nann,{},admin", "swordfish"),
    ("INSERT INTO users (name, password) VALUES ('ann', '{}');", "swordfish"),
    ("api-1  | mysql -u root \\\napi-1  |   -p{} shop", "swordfish"),
    ("+<password>\n+  {}\n+</password>", "swordfish"),
    ("I typed {} but it says the password is wrong", "Summer2024"),
    ("my PIN is {}.", "4821"),
    ('{{"token": "{}", "ttl": 60}}', BODY * 100),
]
INNOCENT = [
    "The pin for numpy is 1.26.4, and the reset pin is active low.",
    "The cache key is user:1234:profile.",
    "See:\npublic key: " + BODY,
    "TOKEN_EXPIRY=86400000 PASSWORD_MIN_LEN=12 token_budget = 200000",
    'routing_key="orders.created"',
    "Secrets: we keep them in Vault.",
    "error in password.cpp:120",
    "def login(user='', passwd='', acct=''): pw = pw[:-1]",
    "缓存的 key 是 order_id，token 是 JWT 格式",
    "Now pass `batchInfo` to the two-pass planner.\n--- PASS: TestUserHooks2 (0.01s)",
    "docker run -u root -p 8080:80 web && mysql -u root -p shop",
    "postgres://user:password@localhost:5432/shop",
    '"password": "Password must have 8 characters"',
    "PASSWORD=${DB_PASSWORD:?must be set}",
    "Session: 123e4567-e89b-12d3-a456-426614174000",
    "the customer is cus_" + BODY,
    "-----BEGIN CERTIFICATE-----\n" + BODY * 2 + "\n-----END CERTIFICATE-----",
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


@pytest.mark.parametrize(("frame", "secret"), EXACT, ids=[frame for frame, _ in EXACT])
def test_only_the_value_is_masked(frame, secret):
    assert redact(frame.format(secret)) == frame.format(MASK)


@pytest.mark.parametrize(("prefix", "kind"), [("pul-", "hex:40"), ("dop_v1_", "hex:64"), ("rubygems_", "hex:48")])
def test_kingfisher_knows_the_tokens_that_our_own_rules_take_for_hashes(prefix, kind):
    """If this fails after an upgrade, Kingfisher's interface or rules have changed. See `redact/vendors.py`."""
    body = masking.make_up(kind, random.Random(1))
    assert redact(f"试试 {prefix}{body} or build-{body}") == f"试试 {MASK} or build-{body}"


@pytest.mark.parametrize("frame", ["I tried {} and got a 401.", "Is it {}?", "({}, I think)", "用{}登录", "**{}**."])
@pytest.mark.parametrize(("prefix", "kind"), [("lip_", "alnum:16"), ("sm_pat_", "alnum:16"), ("sk-lf-", "uuid")])
def test_a_short_token_is_masked_between_any_marks(frame, prefix, kind):
    assert redact(frame.format(prefix + masking.make_up(kind, random.Random(2)))) == frame.format(MASK)


def test_a_hash_is_masked_only_after_a_vendors_name():
    value = masking.make_up("hex:64", random.Random(1))
    assert redact(f"好 sentry = {value} and blob = {value}") == f"好 sentry = {MASK} and blob = {value}"


@pytest.mark.slow
@pytest.mark.parametrize("existing", ["", ".cache/memshare"])
def test_the_compiled_rules_are_kept_under_a_umask_that_lets_the_group_write(tmp_path, existing):
    script = f"import os; os.makedirs({existing or '.'!r}, exist_ok=True); from memshare.privacy.redact import redact"
    command = [sys.executable, "-c", f"{script}; redact('a-word-that-is-long')"]
    subprocess.run(command, cwd=tmp_path, env={"HOME": str(tmp_path)}, umask=0o002, check=True)
    assert list(tmp_path.glob("**/secret-rules/*"))


def test_the_development_forms_are_handled():
    cases = list(masking.load(DEVELOPMENT_FORMS))
    for is_secret in (True, False):
        outcomes = [case.is_handled_rightly() for case in cases if bool(case.secret) == is_secret]
        assert sum(outcomes) >= 0.98 * len(outcomes)


@given(st.lists(st.sampled_from([frame.format(secret) for frame, secret in IN_CONTEXT + EXACT]) | st.text()))
def test_masked_text_passes_unchanged(parts):
    masked = redact(" ".join(parts))
    assert redact(masked) == masked


def test_a_lone_surrogate_is_replaced():
    assert redact("a\ud800b") == "a?b"


@pytest.mark.parametrize("text", INNOCENT)
def test_what_only_looks_like_a_secret_survives(text):
    assert redact(text) == text


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\\n", "\n    ", "\napi-1  | ", "\n12:00:01 INFO "])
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
