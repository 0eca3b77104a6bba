import numpy as np
import pandas as pd
import pytest

import bnstudio as bn

CSV_VARIANTS = {
    "extra-columns": "uid,iid,rating,timestamp,helpful\n7,20,4,9,1\n7,21,2,9,0\n8,20,5,9,1\n",
    "unnamed-columns": "timestamp,a,b,c\n9,7,20,4\n9,7,21,2\n9,8,20,5\n",
    "dated-duplicate": (
        "user,item,rating,date\n7,20,4,2024-05-01\n7,20,1,2020-01-01\n7,21,2,\n8,20,5,\n"
    ),
    "grid": ",20,21\n7,4,2\n8,5,\n",
}


def read_user_names(data):
    return list(bn.recommend(data).ratings.user_index_by_name)


@pytest.mark.parametrize("variant", CSV_VARIANTS)
def test_variants_of_a_ratings_file_give_the_same_matrix(tmp_path, variant):
    path = tmp_path / "ratings.csv"
    path.write_text(CSV_VARIANTS[variant])
    ratings = bn.recommend(bn.read_table(path)).ratings

    user_names = list(ratings.user_index_by_name)
    item_names = list(ratings.item_index_by_name)
    entries = zip(ratings.user_indices, ratings.item_indices, ratings.values, strict=True)
    named_entries = {(user_names[user], item_names[item], value) for user, item, value in entries}
    assert named_entries == {("7", "20", 4), ("7", "21", 2), ("8", "20", 5)}


def test_non_numeric_rating_is_rejected():
    with pytest.raises(bn.DataError, match="'great' in row 2"):
        bn.recommend({"user": ["a", "b"], "item": ["x", "x"], "rating": [1, "great"]})


def test_duplicate_rating_keeps_the_later_value_with_a_warning():
    ratings = bn.recommend({"user": ["a", "a"], "item": ["x", "x"], "rating": [1, 4]}).ratings
    assert ratings.values.tolist() == [4]
    assert len(ratings.warnings) == 1


def test_data_frame_index_names_the_users():
    grid = pd.DataFrame({"a": [1, 2], "b": [3, 4]}, index=pd.Index([5, 9], name="userId"))
    assert read_user_names(grid) == ["5", "9"]


def test_user_ids_beyond_float_precision_stay_distinct(tmp_path):
    user_ids = 76561197960265729 + np.arange(900)
    frame = pd.DataFrame({"user": user_ids, "item": "a", "rating": 3})
    path = tmp_path / "ratings.csv"
    frame.to_csv(path, index=False)

    expected = [str(user_id) for user_id in user_ids]
    assert read_user_names(frame) == expected
    assert read_user_names(bn.read_table(path)) == expected


def test_user_names_that_differ_in_letter_case_are_merged():
    data = {"user": ["Ann", "ann", "Ann"], "item": ["a", "b", "c"], "rating": [1, 2, 3]}
    assert read_user_names(data) == ["Ann"]
