import re


def test_forgotten_text_leaves_lancedb_and_the_hub_and_no_job_brings_it_back(installed):
    box = installed
    project, hub = box.project(remote="https://github.com/acme/shop"), box.root / "hub"
    box.converse(project, "Remember that we buy Quokkaworks in March.", "Noted.")
    # Enough besides that the text reaches LanceDB's files.
    box.converse(project, *(f"Shelf {number} is stocked." for number in range(600)))
    jobs = [["ingest"], ["distill"], ["dream", "--force"], ["sync", hub]]
    for job in jobs:
        box.run(*job)
    assert any(".lance" in path for path in box.files_holding("quokkawork"))
    assert box.files_holding("quokkawork", hub)
    [id] = re.findall(r"- \[(\w+)", box.recall(project, "when do we buy Quokkaworks?"))
    for job in (["forget", id], ["install-hooks"], *jobs):
        box.run(*job)
    assert box.files_holding("quokkawork") == box.files_holding("quokkawork", hub) == []
    assert box.run("forget", id, check=False).returncode == 1
