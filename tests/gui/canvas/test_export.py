"""Exporting and copying the diagram as an image."""

import numpy as np
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication

import bnstudio as bn
from bnstudio.gui.widgets import theme


def count_bar_pixels(image):
    """Return the number of pixels in `image` that have the light theme's bar colour."""
    pixels = np.frombuffer(image.constBits(), np.uint32)
    return np.count_nonzero(pixels == theme.load_colours("light").bar.rgb())


def copy_image(user):
    user.run_command("copy_picture")
    return QApplication.clipboard().image()


def export_image(user, path):
    """Export the diagram with the evidence Smoker = yes, and return the file's bytes."""
    user.click(user.get_node_point("Smoker", "yes"))
    user.stub_file_dialogs(path)
    user.run_command("export_picture")
    return path.read_bytes()


def test_png_export_shows_the_bars_and_matches_the_copied_image(clinic, tmp_path):
    content = export_image(clinic, tmp_path / "diagram.png")
    exported_image = QImage.fromData(content)
    copied_image = copy_image(clinic)

    assert content.startswith(b"\x89PNG")
    assert exported_image.size() == copied_image.size()
    assert count_bar_pixels(exported_image) == count_bar_pixels(copied_image) > 0


def test_svg_export_contains_the_posteriors_as_text(clinic, tmp_path):
    content = export_image(clinic, tmp_path / "diagram.svg")
    assert content.startswith(b"<?xml")
    assert b">55.3%<" in content


def test_pdf_export_is_one_page_with_embedded_text(clinic, tmp_path):
    content = export_image(clinic, tmp_path / "diagram.pdf")
    assert content.startswith(b"%PDF")
    assert content.count(b"/Type /Page\n") == 1
    assert b"/FontDescriptor" in content


def test_submodel_is_drawn_behind_its_nodes(clinic):
    ungrouped_pixel_count = count_bar_pixels(copy_image(clinic))
    clinic.session.document.apply_edit(
        "Group", lambda project: bn.group(project, "All", project.network)
    )
    clinic.wait_until_idle()
    assert count_bar_pixels(copy_image(clinic)) > 0.9 * ungrouped_pixel_count > 0
