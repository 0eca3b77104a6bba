"""Preferences that persist between launches, stored in `BNSTUDIO_HOME` if that is set."""

import os
from pathlib import Path
from typing import cast

import platformdirs
from PySide6.QtCore import QSettings

_MAX_RECENT_FILES = 8


def get_home_directory() -> Path:
    """Return the directory of the preferences, recovery files and cached taggers."""
    return Path(os.environ.get("BNSTUDIO_HOME") or platformdirs.user_state_path("bnstudio", False))


def get_value[ValueT](key: str, default: ValueT) -> ValueT:
    """Return the preference `key` as the type of `default`, or `default` if it is unset."""
    return cast(ValueT, _open_settings().value(key, default, type(default)))


def list_keys(section: str) -> list[str]:
    """Return the keys that are set in `section`."""
    settings = _open_settings()
    settings.beginGroup(section)
    return settings.childKeys()


def set_value(key: str, value: object) -> None:
    """Store a preference."""
    _open_settings().setValue(key, value)


def get_recovery_directory() -> Path:
    """Return the directory of the autosaved projects."""
    return get_home_directory() / "recovery"


def get_recent_files() -> list[Path]:
    """Return the recently used files, the newest first."""
    return [Path(name) for name in get_value("recent", list[str]()) if name]


def add_recent_file(path: Path) -> None:
    """Put `path` first in the list of recent files."""
    newest_first = dict.fromkeys([path.absolute(), *get_recent_files()])
    set_value("recent", [str(recent_path) for recent_path in newest_first][:_MAX_RECENT_FILES])


def _open_settings() -> QSettings:
    return QSettings(str(get_home_directory() / "preferences.ini"), QSettings.Format.IniFormat)
