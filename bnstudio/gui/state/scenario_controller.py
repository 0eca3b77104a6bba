"""The project's saved scenarios, and which of them is current."""

from bnstudio.gui.state.document import Document


class ScenarioController:
    """Undoable operations on scenarios.

    The current scenario is the one whose evidence equals the project's. If several do, it is the
    one most recently loaded, saved or renamed.
    """

    def __init__(self, document: Document) -> None:
        self._document = document
        self._last_used_name: str | None = None

    def get_current_name(self) -> str | None:
        """Return the name of the current scenario, or None if none matches the evidence."""
        project = self._document.project
        matching_names = [
            name for name, evidence in project.scenarios.items() if evidence == project.evidence
        ]
        if self._last_used_name in matching_names:
            return self._last_used_name
        return matching_names[0] if matching_names else None

    def load(self, name: str) -> None:
        """Replace the evidence with that of the scenario `name`."""
        self._last_used_name = name
        if self._document.project.get_scenario(name) == self._document.project.evidence:
            # The edit will change nothing, but views must show the new current scenario.
            self._document.changed.emit()
        self._document.apply_edit(
            "Load scenario", lambda project: project.with_evidence(project.get_scenario(name))
        )

    def load_adjacent(self, step: int) -> None:
        """Load the next scenario if `step` is 1, or the previous if it is -1, wrapping around."""
        names = list(self._document.project.scenarios)
        start_name = self.get_current_name() or self._last_used_name
        if start_name in names:
            index = (names.index(start_name) + step) % len(names)
        else:
            index = 0 if step > 0 else -1
        self.load(names[index])

    def save(self, name: str) -> None:
        """Save the evidence as the scenario `name`, replacing any scenario of that name."""
        self._last_used_name = name
        self._document.apply_edit(
            "Save scenario", lambda project: project.with_scenario(name, project.evidence)
        )

    def rename(self, old_name: str, new_name: str) -> None:
        """Rename a scenario."""
        self._last_used_name = new_name
        self._document.apply_edit(
            "Rename scenario", lambda project: project.with_scenario_renamed(old_name, new_name)
        )

    def delete(self, name: str) -> None:
        """Delete the scenario `name`. The evidence stays as it is."""
        self._document.apply_edit("Delete scenario", lambda project: project.without_scenario(name))
