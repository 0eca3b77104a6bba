"""The user's choice of theme, which may be to follow the system's colour scheme."""

from functools import cache

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from bnstudio.gui.state import preferences
from bnstudio.gui.widgets import theme

THEME_PREFERENCES = ("system", "light", "dark")


def get_theme_preference() -> str:
    """Return the saved entry of `THEME_PREFERENCES`, or "system" if there is no valid one."""
    preference = preferences.get_value("theme", "system")
    return preference if preference in THEME_PREFERENCES else "system"


def set_theme_preference(preference: str) -> None:
    """Save an entry of `THEME_PREFERENCES`, and apply it to all windows."""
    preferences.set_value("theme", preference)
    apply_theme_preference()


def apply_theme_preference() -> None:
    """Apply the saved preference, now and whenever the system's colour scheme changes."""
    application = QApplication.instance()
    assert isinstance(application, QApplication)

    theme_name = get_theme_preference()
    if theme_name == "system":
        is_system_dark = application.styleHints().colorScheme() == Qt.ColorScheme.Dark
        theme_name = "dark" if is_system_dark else "light"
    theme.set_theme(application, theme_name)
    _watch_system_scheme(application)


@cache
def _watch_system_scheme(application: QApplication) -> None:
    """Connect to the system's colour scheme. The cache makes later calls do nothing."""
    application.styleHints().colorSchemeChanged.connect(lambda: apply_theme_preference())
