import pytest

from memshare.memories import judge


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Run the linter before a commit.", "run the `linter` before a commit!"),
        ("Always use pnpm for installs.", "From now on, please use **pnpm** for installs"),
        ("部署前要先跑测试", "请部署前要先跑測試。"),
        ("端口是 ３１００", "端口是3100"),
    ],
)
def test_the_same_words_in_the_same_order_are_one_statement(one, other):
    assert judge.wording(one) == judge.wording(other)
    assert not judge.changes_one_value(one, other)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Staging listens on port 4100.", "Staging listens on port 4200."),
        ("billing-api uses port 3100", "billing-api uses port 3300"),
        ("The cache timeout is 30 seconds.", "The cache timeout is now 60 seconds."),
        ("The cache TTL is 30s.", "The cache TTL is 5m."),
        ("The database is MySQL.", "The database is Postgres."),
        ("The deploy region is eu-west-1.", "The deploy region is us-east-2."),
        ("The dashboard is at https://old.example.com/d", "The dashboard is at https://new.example.com/d"),
        ("The lint command is `make lint`.", "The lint command is `just check all`."),
        ("Production runs Node 18.", "Production runs Node 20."),
        ("We use Python 3.11.", "We use Python 3.12."),
        ("Set the line length to 100.", "Set the line length to 120."),
        ("The rate limit is 1,000 requests a minute.", "The rate limit is 2,500 requests a minute."),
        ("Run the browser tests with --workers=1.", "Run the browser tests with --workers=4."),
        ("Tokens expire after 30 minutes.", "Tokens expire after 2 hours."),
        ("Keep the logs for 30 days.", "Keep the logs for 90 days."),
        ("Indent with 2 spaces.", "From now on indent with 4 spaces."),
        ("Backups run at 02:00.", "Backups run at 04:30."),
        ("From now on use npm for installs.", "From now on use pnpm for installs."),
        ("From now on answer in English.", "From now on answer in Chinese."),
        ("From now on call me Sam.", "From now on call me Samuel."),
        ("测试环境的端口是3100", "测试环境的端口是 3200。"),
        ("超时时间是30秒", "超时时间是60秒"),
        ("API 端口为 8080", "API 端口为 9090"),
        ("数据库是 MySQL", "数据库是 Postgres"),
        ("日志保留三十天", "日志保留七天"),
        ("网关监听 8080 端口", "网关监听 9090 端口"),
        ("以后用英文回答。", "以後用中文回答。"),
        ("以后用 npm 安装依赖", "以后用 pnpm 安装依赖"),
    ],
)
def test_the_same_statement_with_one_value_changed_replaces_it(old, new):
    assert judge.changes_one_value(new, old)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        # They only share words.
        ("Never commit the signing key.", "The signing key was rotated."),
        ("Do not deploy during the freeze.", "The freeze was lifted."),
        ("Always squash commits.", "Never squash commits."),
        ("We use MySQL.", "We moved to Postgres."),
        ("不要在日志里打印令牌", "令牌已经过期了"),
        ("The gateway calls the ledger.", "The ledger calls the gateway."),
        # They are about different things.
        ("billing-api uses port 3100", "billing-worker uses port 3200"),
        ("billing-api uses port 3100", "billing-worker uses port 3100"),
        ("Worker 1 uses port 3100", "Worker 2 uses port 3100"),
        ("Service A is internal.", "Service B is internal."),
        ("Port 3100 is reserved.", "Port 3200 is reserved."),
        ("Version 1.2 has a leak.", "Version 1.3 has a leak."),
        ("The 30 day plan is free.", "The 60 day plan is free."),
        ("TRACE=1 enables logging.", "TRACE=2 enables logging."),
        ("Files whose size is 0 are skipped.", "Files whose size is 1 are skipped."),
        ("端口是3100的服务要重启", "端口是3200的服务要重启"),
        ("Mara is on call.", "Noor is on call."),
        ("Note number 17", "Note number 18"),
        ("The timeout is 30 seconds on staging.", "The timeout is 60 seconds in production."),
        ("订单服务的端口是3100", "支付服务的端口是3200"),
        ("30天的套餐免费", "60天的套餐免费"),
        ("用户需要登录", "用例需要登录"),
        # Both can hold.
        ("Never use port 3000.", "Never use port 4000."),
        ("Open port 80 on the firewall.", "Open port 443 on the firewall."),
        ("We support Python 3.11.", "We support Python 3.12."),
        ("Add dist/ to .gitignore.", "Add dist/ to .dockerignore."),
        ("See https://example.com/new?template=bug.yml", "See https://example.com/new?template=idea.yml"),
        ("Ignore: dist/", "Ignore: coverage/"),
        ("Send alerts to Mara.", "Send alerts to Noor."),
        ("A known flaky test is test_cart.", "A known flaky test is test_tax."),
        ("If the status is 502, retry.", "If the status is 503, retry."),
        ("The build is slow.", "The build is green."),
        ("The export is 30MB.", "The export is UTF-8."),
        ("From now on use tabs.", "From now on use pnpm."),
        ("Use ruff going forward.", "Use mypy going forward."),
        ("Use ruff in this project.", "Use pnpm in this project."),
        ("Use ruff for this project.", "Use pnpm for this project."),
        ("Run the tests before a commit.", "Run the linter before a commit."),
        ("The site is available in French.", "The site is available in German."),
        ("The import crashed after 5 minutes.", "The import crashed after 20 minutes."),
        ("不要用 3000 端口", "不要用 4000 端口"),
        ("以后用 ruff 吧", "以后用 pnpm 吧"),
        ("如果状态码是 502 就重试", "如果状态码是 503 就重试"),
        # One sign is all that differs.
        ("Clean with rm -f.", "Clean with rm -F."),
        ("Write plugins in C.", "Write plugins in C++."),
        ("Name the field userId.", "Name the field userID."),
        ("Return [] for a miss.", "Return () for a miss."),
        ("Ignore *.log files.", "Ignore .log files."),
        ("Choose plan A.", "Choose plan."),
        ("The", "Please"),
    ],
)
def test_all_other_statements_stand_side_by_side(one, other):
    assert judge.wording(one) != judge.wording(other)
    assert not judge.changes_one_value(one, other)
