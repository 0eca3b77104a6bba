"""Data builders that the learning tests share."""


def build_cases(names, row_counts):
    """Return columns in which each row, a string of states, is repeated. "?" is a missing value."""
    rows = [row for row, count in row_counts.items() for _ in range(count)]
    return {
        name: [None if row[index] == "?" else row[index] for row in rows]
        for index, name in enumerate(names)
    }


def build_correlated_pair():
    """Return 12 cases of two dependent binary variables."""
    return build_cases("AB", {"00": 6, "01": 2, "11": 4})
