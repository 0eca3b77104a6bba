"""The view that analyses ratings, item responses and pairwise comparisons."""

from tests.gui.driver import select_combo_item


def open_ratings(driver, path, text):
    """Write `text` to `path`, open it in the ratings view and return the first result view."""
    path.write_text(text)
    driver.open_file(path)
    driver.run_command("ratings")
    return driver.window.data_workspace.ratings_view.result_panel.views[0]


def test_kind_of_data_is_detected_for_each_opened_file(disc, tmp_path):
    view = disc.window.data_workspace.ratings_view
    ratings = "Name,A,B,C,D,E,F\nAlice,2,,4,4,,5\nBob,1,5,4,,3,4\nChris,5,2,,2,1,\n"
    open_ratings(disc, tmp_path / "ratings.csv", ratings)
    select_combo_item(disc, view.method_combo, "products")
    assert next(view.result_panel.views[0].iter_rows())[:2] == ["B", "4.795"]
    view.user_field.setFocus()
    disc.type_text("Eve\n")
    assert "new user" in view.result_panel.warnings_label.text()

    responses = "a,b,c\n" + "1,1,1\n0,0,0\n1,0,0\n1,1,0\n0,1,0\n1,0,1\n" * 5 + "1,1,1\n0,0,0\n" * 5
    assert open_ratings(disc, tmp_path / "responses.csv", responses).title == "Items"

    ranking = open_ratings(disc, tmp_path / "matches.csv", "winner,loser\nx,y\nx,y\ny,x\n")
    assert next(ranking.iter_rows())[0] == "x"
