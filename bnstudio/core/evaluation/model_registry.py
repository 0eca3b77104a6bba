"""The registry of models for a comparison, with their hyperparameters.

To add an estimator that follows scikit-learn's interface, add an entry to `MODEL_SPECS`.
"""

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

from bnstudio.core.errors import BnError, ParseError
from bnstudio.core.utils.formatting import format_list
from bnstudio.core.utils.number_parsing import parse_number

HARD_MARGIN_COST = 1e6
"""The value of an SVM's C that approximates a hard margin."""

_ESTIMATORS_MODULE = "bnstudio.core.evaluation.estimators"


@dataclass(frozen=True)
class Hyperparameter:
    """A setting of a model, which is tuned unless the user fixes it.

    Attributes
    ----------
    label
        Its name in forms and error messages.
    keyword
        The keyword argument of the estimator, or the learning option of a network, that it sets.
    candidate_values
        The values that the grid search tries. A single value is the default, and is not tuned.
    min_value, max_value
        The inclusive range of a numeric value. If `max_value` is 0, no number is accepted.
    named_values
        The strings that are accepted, each with the value that it denotes.
    is_integer
        Whether a numeric value must be an integer.
    is_per_column
        Whether the estimator receives the value divided by the number of encoded columns.
    is_inverted
        Whether the estimator receives the reciprocal of the value.
    """

    label: str
    _: KW_ONLY
    keyword: str
    candidate_values: tuple[Any, ...] = (None,)
    min_value: float = 1e-9
    max_value: float = 0
    named_values: Mapping[str, Any] = frozendict()
    is_integer: bool = False
    is_per_column: bool = False
    is_inverted: bool = False

    def to_estimator_value(self, value: Any, column_count: int) -> Any:
        """Convert the user's `value` to the one that the estimator's `keyword` takes."""
        if self.is_per_column:
            return value / column_count
        if self.is_inverted:
            return 1 / value
        return value

    def parse_value(self, user_value: float | str) -> Any:
        """Parse and validate a number, a number as text, or a key of `named_values`."""
        if not isinstance(user_value, str):
            value = user_value
        elif user_value in self.named_values:
            return self.named_values[user_value]
        else:
            try:
                value = parse_number(user_value)
            except ParseError:
                value = math.nan  # It fails the range check below.

        is_in_range = self.min_value <= value <= self.max_value
        if not is_in_range or (self.is_integer and value % 1 != 0):
            raise BnError(f"{self.label} must be {self._describe_valid_values()}.")
        return int(value) if self.is_integer else value

    def _describe_valid_values(self) -> str:
        alternatives = list(self.named_values)
        if self.max_value:
            noun = "a whole number" if self.is_integer else "a number"
            alternatives.insert(0, f"{noun} from {self.min_value:g} to {self.max_value:g}")
        return " or ".join(alternatives)


@dataclass(frozen=True)
class ModelSpec:
    """The description of one model in a comparison.

    Attributes
    ----------
    title
        Its display name.
    classifier_path, regressor_path
        The dotted name of the estimator class for a discrete and for a continuous target, or ""
        if there is none. A Bayesian network has neither, and supports both kinds of target.
    max_rows
        The maximum number of training rows. A larger training set is subsampled.
    hyperparameters
        Its settings, by the names that users give them.
    fixed_keywords
        Further keyword arguments of the estimator, or learning options of a network.
    """

    title: str
    _: KW_ONLY
    classifier_path: str = ""
    regressor_path: str = ""
    max_rows: int = 100_000
    hyperparameters: Mapping[str, Hyperparameter] = frozendict()
    fixed_keywords: Mapping[str, Any] = frozendict()

    @property
    def is_network(self) -> bool:
        """Whether the model is a Bayesian network and not a scikit-learn estimator."""
        return not (self.classifier_path or self.regressor_path)

    def get_estimator_path(self, is_classification: bool) -> str:
        """Return `classifier_path` or `regressor_path`."""
        return self.classifier_path if is_classification else self.regressor_path

    def parse_hyperparameters(self, user_values: Mapping[str, float | str]) -> dict[str, Any]:
        """Validate values that are keyed by hyperparameter name, and key them by `keyword`."""
        unknown_names = user_values.keys() - self.hyperparameters.keys()
        if unknown_names:
            raise BnError(
                f"{self.title} has no setting {min(unknown_names)!r}. "
                f"It has {format_list(self.hyperparameters)}."
            )

        values_by_keyword = {}
        for name, user_value in user_values.items():
            hyperparameter = self.hyperparameters[name]
            values_by_keyword[hyperparameter.keyword] = hyperparameter.parse_value(user_value)
        return values_by_keyword


def _create_choice(label: str, *, keyword: str, choices: tuple[str, ...]) -> Hyperparameter:
    """Create a hyperparameter that takes one of `choices`, of which the first is the default."""
    return Hyperparameter(
        label,
        keyword=keyword,
        candidate_values=choices[:1],
        named_values={choice: choice for choice in choices},
    )


def _create_svm_spec(
    title: str,
    *,
    kernel_keywords: Mapping[str, Any],
    candidate_costs: tuple[float, ...],
    kernel_hyperparameters: Mapping[str, Hyperparameter] = frozendict(),
) -> ModelSpec:
    cost = Hyperparameter(
        "Cost (C)",
        keyword="C",
        candidate_values=candidate_costs,
        max_value=HARD_MARGIN_COST,
        named_values={"hard": HARD_MARGIN_COST},
    )
    return ModelSpec(
        title,
        classifier_path="sklearn.svm.SVC",
        regressor_path="sklearn.svm.SVR",
        max_rows=3000,
        hyperparameters={"cost": cost, **kernel_hyperparameters},
        fixed_keywords={"max_iter": 200_000, **kernel_keywords},
    )


_SMOOTHING = Hyperparameter(
    "Pseudo-count per cell", keyword="smoothing", min_value=0, max_value=1e6
)
_BIN_COUNT = Hyperparameter(
    "Bins per numeric column", keyword="bins", min_value=2, max_value=100, is_integer=True
)

MODEL_SPECS = {
    "network": ModelSpec("This network", hyperparameters={"smoothing": _SMOOTHING}),
    "learned": ModelSpec(
        "Learned network",
        max_rows=20_000,
        hyperparameters={
            "smoothing": _SMOOTHING,
            "bins": _BIN_COUNT,
            "search": _create_choice(
                "Structure search",
                keyword="method",
                choices=("auto", "hill-climbing", "tabu", "pc", "chow-liu"),
            ),
        },
    ),
    "naive-bayes": ModelSpec(
        "Naive Bayes",
        hyperparameters={"smoothing": _SMOOTHING, "bins": _BIN_COUNT},
        fixed_keywords={"method": "naive-bayes"},
    ),
    "tan": ModelSpec(
        "Tree-augmented (TAN)",
        hyperparameters={"smoothing": _SMOOTHING, "bins": _BIN_COUNT},
        fixed_keywords={"method": "tan"},
    ),
    "neighbours": ModelSpec(
        "k nearest neighbours",
        classifier_path=f"{_ESTIMATORS_MODULE}.SmoothedNeighboursClassifier",
        regressor_path="sklearn.neighbors.KNeighborsRegressor",
        max_rows=10_000,
        hyperparameters={
            "k": Hyperparameter(
                "Neighbours",
                keyword="n_neighbors",
                candidate_values=(1, 3, 7, 15, 31),
                min_value=1,
                max_value=10_000,
                is_integer=True,
            ),
        },
    ),
    "linear": ModelSpec(
        "Linear regression",
        regressor_path="sklearn.linear_model.Ridge",
        hyperparameters={
            "penalty": Hyperparameter(
                "L2 penalty",
                keyword="alpha",
                candidate_values=(0.001, 1, 30, 1000),
                min_value=0,
                max_value=1e9,
            ),
        },
    ),
    "logistic": ModelSpec(
        "Logistic regression",
        classifier_path="sklearn.linear_model.LogisticRegression",
        hyperparameters={
            "variance": Hyperparameter(
                "Prior variance of the weights",
                keyword="alpha",
                candidate_values=(0.01, 0.1, 1, 30),
                max_value=1e9,
                is_inverted=True,
            ),
        },
        fixed_keywords={"max_iter": 300},
    ),
    "bayesian-linear": ModelSpec(
        "Bayesian linear regression",
        regressor_path="sklearn.linear_model.BayesianRidge",
        hyperparameters={
            "iterations": Hyperparameter(
                "Maximum iterations",
                keyword="max_iter",
                candidate_values=(300,),
                min_value=1,
                max_value=10_000,
                is_integer=True,
            ),
        },
    ),
    "bayesian-logistic": ModelSpec(
        "Bayesian logistic regression",
        classifier_path=f"{_ESTIMATORS_MODULE}.LaplaceLogisticRegression",
        max_rows=20_000,
        hyperparameters={
            "variance": Hyperparameter(
                "Prior variance of the weights", keyword="prior_variance", max_value=1e6
            ),
        },
    ),
    "gaussian-process": ModelSpec(
        "Gaussian process",
        classifier_path=f"{_ESTIMATORS_MODULE}.SubsampledGPClassifier",
        regressor_path=f"{_ESTIMATORS_MODULE}.SubsampledGPRegressor",
        max_rows=1000,
        hyperparameters={
            "kernel": _create_choice("Kernel", keyword="kernel_name", choices=("rbf", "matern")),
            "length": Hyperparameter(
                "Length scale", keyword="length_scale", min_value=1e-3, max_value=1e4
            ),
        },
    ),
    "discriminant": ModelSpec(
        "Linear discriminant",
        classifier_path=f"{_ESTIMATORS_MODULE}.LinearDiscriminantClassifier",
        hyperparameters={
            "shrinkage": Hyperparameter(
                "Shrinkage",
                keyword="shrinkage",
                candidate_values=(0.001, 0.1, 0.5, 0.95),
                min_value=0,
                max_value=1,
            ),
        },
        fixed_keywords={"solver": "lsqr"},
    ),
    "svm-linear": _create_svm_spec(
        "SVM, linear", kernel_keywords={"kernel": "linear"}, candidate_costs=(0.01, 0.1, 1)
    ),
    "svm-polynomial": _create_svm_spec(
        "SVM, polynomial",
        kernel_keywords={"kernel": "poly", "coef0": 1},
        candidate_costs=(0.1, 1, 10),
        kernel_hyperparameters={
            "degree": Hyperparameter(
                "Degree",
                keyword="degree",
                candidate_values=(2, 3),
                min_value=1,
                max_value=10,
                is_integer=True,
            ),
        },
    ),
    "svm-rbf": _create_svm_spec(
        "SVM, RBF",
        kernel_keywords={"kernel": "rbf"},
        candidate_costs=(0.3, 3, 30),
        kernel_hyperparameters={
            "gamma": Hyperparameter(
                "Gamma × feature count",
                keyword="gamma",
                candidate_values=(0.25, 1, 4),
                max_value=1e6,
                is_per_column=True,
            ),
        },
    ),
}
"""The models, by the names that users give them."""


def get_model_spec(name: str) -> ModelSpec:
    """Return `MODEL_SPECS[name]`, or raise a `BnError` that lists the valid names."""
    if name not in MODEL_SPECS:
        valid_names = format_list(MODEL_SPECS, max_items=len(MODEL_SPECS))
        raise BnError(f"There is no model called {name!r}. The models are {valid_names}.")
    return MODEL_SPECS[name]
