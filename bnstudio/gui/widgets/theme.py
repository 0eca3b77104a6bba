"""Light and dark colours, and icons that follow them."""

import tomllib
from functools import cache
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from PySide6.QtGui import QAction, QColor, QIcon, QPalette
from PySide6.QtWidgets import QAbstractButton, QApplication, QWidget
lazy import qtawesome

from bnstudio import package_data

_PALETTE = {
    "window": ("Window", "Button"),
    "surface": ("Base", "AlternateBase", "ToolTipBase", "Light"),
    "text": ("WindowText", "Text", "ButtonText", "ToolTipText"),
    "muted": ("PlaceholderText",),
    "border": ("Mid", "Dark", "Midlight"),
    "accent": ("Highlight", "Link", "Accent"),
    "on_accent": ("HighlightedText",),
}


@runtime_checkable
class ThemedWidget(Protocol):
    """A widget that caches colours or icons, and which `set_theme` therefore notifies."""

    def apply_theme(self) -> None:
        """Replace whatever was derived from the previous theme."""


class ThemeColours:
    """The colours of a theme file, each as an attribute such as `colours.accent`."""

    def __init__(self, name: str) -> None:
        path = package_data.get_directory("resources") / "themes" / f"{name}.toml"
        self.hex_codes: dict[str, Any] = tomllib.loads(path.read_text(encoding="utf-8"))
        self.series = [QColor(code) for code in self.hex_codes["series"]]
        vars(self).update(
            {key: QColor(code) for key, code in self.hex_codes.items() if isinstance(code, str)}
        )

    def __getitem__(self, name: str) -> QColor:
        colour: QColor = vars(self)[name]
        return colour

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> QColor: ...

    def get_header_colour(self, colour: str) -> QColor:
        """Return a node's header colour. A custom colour is lightened to keep the text legible."""
        if colour.startswith("#"):
            return blend_colours(self.surface, QColor(colour), 0.35)
        return QColor(self.hex_codes["tints"][colour]) if colour else self.header


@cache
def load_colours(name: str) -> ThemeColours:
    """Load the theme `name`, once."""
    return ThemeColours(name)


def get_colours() -> ThemeColours:
    """Return the colours of the application's current theme."""
    application = QApplication.instance()
    return load_colours((application and application.property("theme")) or "light")


def set_theme(application: QApplication, name: str) -> None:
    """Switch all windows to the theme `name`, which is "light" or "dark"."""
    current_name = application.property("theme")
    if name == current_name:
        return
    if current_name is None:
        application.setStyle("Fusion")
    application.setProperty("theme", name)

    colours = load_colours(name)
    application.setPalette(_build_palette(colours))
    application.setStyleSheet(_build_style_sheet(colours))
    for window in application.topLevelWidgets():
        _update_window(window)


def blend_colours(background: QColor, foreground: QColor, opacity: float) -> QColor:
    """Return `foreground` composited over `background` with `opacity` in [0, 1]."""
    pairs = (
        (background.red(), foreground.red()),
        (background.green(), foreground.green()),
        (background.blue(), foreground.blue()),
    )
    red, green, blue = (round(low + (high - low) * opacity) for low, high in pairs)
    return QColor(red, green, blue)


def create_icon(name: str, colour: QColor | None = None) -> QIcon:
    """Create the Phosphor icon `name`, by default in the theme's text colour."""
    icon: QIcon = _load_icon_font().icon(
        f"ph.{name}", color=colour or get_colours().text, color_disabled=get_colours().stale
    )
    return icon


@cache
def _load_icon_font() -> Any:
    """Load Phosphor alone. `qtawesome.icon` would load all twelve fonts, which slows start-up."""
    directory = Path(qtawesome.get_fonts_info()[0])
    [font] = directory.glob("phosphor-*.ttf")
    [character_map] = directory.glob("phosphor-*.json")
    return qtawesome.IconicFont(("ph", font.name, character_map.name))


def set_icon(target: QAction | QAbstractButton, name: str) -> None:
    """Give a button or an action an icon that will follow the theme."""
    target.setProperty("icon_name", name)
    target.setIcon(create_icon(name))


def _build_palette(colours: ThemeColours) -> QPalette:
    palette = QPalette()
    for colour_name, roles in _PALETTE.items():
        for role in roles:
            palette.setColor(QPalette.ColorRole[role], colours[colour_name])
    for role in _PALETTE["text"]:
        palette.setColor(QPalette.ColorGroup.Disabled, QPalette.ColorRole[role], colours.stale)
    return palette


def _build_style_sheet(colours: ThemeColours) -> str:
    resources = package_data.get_directory("resources")
    template = Template((resources / "themes/widgets.qss").read_text(encoding="utf-8"))
    return template.substitute(colours.hex_codes, icons=(resources / "icons").as_posix())


def _update_window(window: QWidget) -> None:
    """Recolour the icons that `set_icon` assigned, and notify each `ThemedWidget`."""
    icon_owners: list[QAction | QAbstractButton]
    icon_owners = [*window.findChildren(QAction), *window.findChildren(QAbstractButton)]
    for icon_owner in icon_owners:
        if icon_name := icon_owner.property("icon_name"):
            icon_owner.setIcon(create_icon(icon_name))

    for widget in window.findChildren(QWidget):
        if isinstance(widget, ThemedWidget):
            widget.apply_theme()
