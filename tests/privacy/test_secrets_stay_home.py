from tests.support.stand_in import Listener


def test_secrets_reach_no_file_no_model_and_no_other_agent(claw, node):
    listener = Listener(claw.box)
    box, project = claw.box, claw.box.project()
    said = (
        "Set up the walrus deploy.\nexport DEPLOY_TOKEN=wombat99xyz\nIt reads postgres://app:narwhal5@db/shop.\n"
        "-----BEGIN RSA PRIVATE KEY-----\nMIIEcapybaraAAKCAQEA7\n-----END RSA PRIVATE KEY-----\n"
        "The api key is 4f9c2e71d0b84a6f9e35c8d17ab2f604.Dugong7hQ2xLp9Zt\n密碼是 axolotl7"
    )
    claw.use_jsonl()
    claw.connect("--link-sessions")
    box.recall(project, said)
    box.converse(project, said, said)
    box.run("distill")
    links = (claw.state / "agents" / "claude-code").rglob("*.jsonl")
    shared = ["".join(listener.calls), "".join(link.read_text() for link in links), claw.recall(said)]
    assert all("walrus" in text for text in shared)
    for secret in ("wombat", "narwhal", "capybara", "4f9c2e71", "Dugong", "axolotl"):
        assert box.files_holding(secret) == [text for text in shared if secret in text] == []
