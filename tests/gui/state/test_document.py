"""Edits that run in the background."""

import threading

import bnstudio as bn


def start_blocked_edit(user):
    """Start a background edit that replaces the evidence once the returned event is set."""
    resume_event = threading.Event()

    def replace_evidence(project):
        resume_event.wait(30)
        return project.with_evidence({"Bronchitis": "no"})

    user.session.document.apply_edit_in_background("Replace evidence", replace_evidence)
    return resume_event


def test_undo_cancels_a_background_edit(modified):
    resume_event = start_blocked_edit(modified)
    modified.run_command("undo")
    resume_event.set()
    assert list(modified.project.evidence) == ["Smoker"]


def test_save_waits_for_a_background_edit(modified, tmp_path):
    resume_event = start_blocked_edit(modified)
    resume_event.set()
    modified.run_command("save")
    assert list(bn.load(tmp_path / "clinic.bnproj").evidence) == ["Bronchitis"]
