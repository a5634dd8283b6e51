import uuid

from tests.support.openclaw_stores import message

SHOP_FACT = "The checkout times out because the tax service is called once for each line item."
ABOUT_SHOP = "why does the checkout time out with the tax service?"
TOLD = "Remember that the staging database is on the host heron, port 5544."
ABOUT_STAGING = "which host and port is the staging database on?"


def test_after_ten_rounds_each_fact_is_one_fact_of_the_same_weight(claw, node, api):
    box, shop = claw.box, claw.box.project("shop")
    claw.use_table(api)
    fact = box.remember(shop, SHOP_FACT)
    claw.write(message("user", TOLD))
    claw.connect("--publish", JINA_API_KEY="dummy")
    box.run("distill")

    def standing():
        memories = [box.report("show", memory["id"], cwd=shop) for memory in box.report("list", "--all", cwd=shop)]
        found = {word: box.found(shop, word) for word in ("item", "heron")}
        return [(each["text"], each["importance"], each["history"]) for each in memories], found, len(api.embedded)

    before = standing()
    assert [len(texts) for texts in before[1].values()] == [1, 2]  # What was told is a passage and a memory.
    for round in range(10):
        block = claw.converse(ABOUT_SHOP, f"From my notes: {SHOP_FACT}", key=f"agent:main:chat-{round}")
        assert block.count("line item") == 1
        assert fact in block
        claw.add_row(SHOP_FACT, scope="agent:main")
        (claw.workspace / "memory" / f"2026-12-1{round}.md").write_text(f"- Learnt today: {SHOP_FACT}\n")

        session = str(uuid.uuid4())
        assert box.recall(shop, ABOUT_STAGING, session).count("heron") == 1
        box.converse(shop, ABOUT_STAGING, "The staging database is on the host heron, port 5544.", session=session)
        box.run("distill")
    assert standing() == before

    finding = "The staging database on heron refuses port 5544 because its pgbouncer pool ran out of connections."
    box.converse(shop, "try it", finding, session=session)
    assert finding in box.found(shop, "pgbouncer")


def test_a_reply_that_draws_on_one_project_is_not_recalled_in_another(claw, node):
    box, shop, blog = claw.box, claw.box.project("shop"), claw.box.project("blog")
    box.converse(shop, "Look into it.", SHOP_FACT)
    claw.connect()
    assert SHOP_FACT in claw.converse(ABOUT_SHOP, "Every article in a basket costs a VAT lookup, so paying is slow.")
    claw.converse("thanks", f"As I said: {SHOP_FACT.upper()}")
    claw.converse("ok", "The plumber comes on Monday.")
    assert claw.stored() == [ABOUT_SHOP, "thanks", "ok", "The plumber comes on Monday."]
    assert box.found(blog, "VAT lookup basket line item") == []
