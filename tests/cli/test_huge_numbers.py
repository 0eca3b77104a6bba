"""A number too large for sums of squares is reported by every command that reads data."""

from pathlib import Path

import pytest

from bnstudio.cli.main import main


@pytest.mark.parametrize(
    "command",
    [
        "explore huge.csv",
        "compare huge.csv --target rating",
        "learn huge.csv --continuous -o out.bnproj",
        "learn huge.csv --weights rating -o out.bnproj",
        "template mixture huge.csv -o out.bnproj",
        "predict-together huge.csv --target user --target item -o out.csv",
        "recommend huge.csv --user u1",
    ],
)
def test_huge_number_is_reported_with_column_and_row(command, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    ratings = ["1e308", "-1e308", *(f"{index / 7:.2f}" for index in range(28))]
    lines = [f"u{index % 5},i{index // 5},{rating}\n" for index, rating in enumerate(ratings)]
    Path("huge.csv").write_text("user,item,rating\n" + "".join(lines))

    assert main(command.split()) == 2
    assert "'rating' has 1e308 in row 2" in capsys.readouterr().err
