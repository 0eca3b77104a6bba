"""The public functions that learn a network from data, or apply one to data."""

from collections.abc import Sequence

from bnstudio.api.keywords import ColumnSettingsLike, get_keyword_values, resolve_learning_inputs
from bnstudio.core.data.encoding import encode_table
from bnstudio.core.data.table_builder import TableLike
from bnstudio.core.evaluation.metrics import ValidationResult
from bnstudio.core.evaluation.prediction import (
    AugmentedTable,
    PredictionResult,
    impute_missing_values_task,
    predict_target_task,
)
from bnstudio.core.learning.marginal_likelihood import (
    BayesFactor,
    MarginalLikelihood,
    compute_marginal_likelihood_task,
)
from bnstudio.core.learning.options import ScoreName, SearchMethod, SearchOptions
from bnstudio.core.learning.parameters.discrete_em import FitResult
from bnstudio.core.learning.pipeline import (
    compute_bayes_factor_task,
    fit_parameters_task,
    learn_network_task,
)
from bnstudio.core.learning.structure.learner import StructureResult
from bnstudio.core.model.lowering import lower_for_learning
from bnstudio.core.model.network import Network
from bnstudio.core.operations.validation import reject_search_overrides, run_validation_task
from bnstudio.core.project.project import Project
from bnstudio.core.utils.tasks import run_task


def fit(
    network: Network,
    data: TableLike,
    *,
    settings: Project | None = None,
    columns: ColumnSettingsLike | None = None,
    sequence: str | None = None,
    smoothing: float | None = None,
    prior_weight: float | None = None,
    max_iterations: int | None = None,
    tolerance: float | None = None,
    restarts: int | None = None,
    variance_floor: float | None = None,
    seed: int | None = None,
) -> FitResult:
    """Estimate the parameters of a network from data.

    Complete data are counted. With missing values or hidden nodes, expectation maximisation (EM)
    is used. Locked nodes keep their parameters.

    An option that is None takes its value from `settings`, or else has the default given below.

    Parameters
    ----------
    network : Network
        The structure, and the parameters that serve as the prior and as EM's first start.
    data : DataTable, DataFrame or mapping of lists
        One row for each case. Columns are matched to nodes by name, and a node with no column is
        hidden.
    settings : Project, optional
        A project whose saved column settings and options replace the defaults.
    columns : mapping, optional
        Settings by column name, such as ``{"Age": {"bins": {"count": 3}}}``. Their keys are
        `role`, `node`, `missing`, `recode`, `keep_case`, `decimal`, `tier` and `bins`.
    sequence : str, optional
        The column that identifies each row's sequence, for a dynamic Bayesian network. It is not
        modelled. By default the rows are one sequence.
    smoothing : float, optional
        Pseudo-count that is added to each CPT cell. The default is 0, except after a structure
        search and in cross-validation, where it is one case spread over each CPT row.
    prior_weight : float, default 0
        Number of cases that each row of the current CPTs is worth as a prior.
    max_iterations : int, default 100
        Maximum number of EM iterations.
    tolerance : float, default 1e-6
        Relative gain in the objective below which EM has converged.
    restarts : int, optional
        Number of starting points for EM. The default is 1, or 5 with a hidden node.
    variance_floor : float, optional
        Minimum variance of a continuous node. By default it is derived from the node's column.
    seed : int, default 0
        Random seed.

    Returns
    -------
    FitResult
        The fitted `network`, with `log_likelihood`, `iterations`, `converged` and `warnings`.

    Raises
    ------
    DataError
        If no column matches a node, or the data cannot be used for another reason.
    BnError
        If an option is not valid.
    """
    table, config = resolve_learning_inputs(data, locals(), "fit")
    return run_task(fit_parameters_task(network, table, config))


def learn(
    data: TableLike,
    network: Network | None = None,
    *,
    settings: Project | None = None,
    columns: ColumnSettingsLike | None = None,
    sequence: str | None = None,
    method: SearchMethod | None = None,
    score: ScoreName | None = None,
    target: str | None = None,
    from_present: bool | None = None,
    continuous: bool | None = None,
    required: Sequence[tuple[str, str]] | None = None,
    forbidden: Sequence[tuple[str, str]] | None = None,
    max_parents: int | None = None,
    arc_penalty: float | None = None,
    favour: float | None = None,
    equivalent_sample_size: float | None = None,
    alpha: float | None = None,
    bootstrap: int | None = None,
    smoothing: float | None = None,
    prior_weight: float | None = None,
    max_iterations: int | None = None,
    tolerance: float | None = None,
    restarts: int | None = None,
    variance_floor: float | None = None,
    seed: int | None = None,
) -> StructureResult:
    """Learn the structure and the parameters of a network from data.

    With missing values or hidden nodes, structural EM is used. An option that is None takes its
    value from `settings`, or else has the default given below.

    Parameters
    ----------
    data : DataTable, DataFrame or mapping of lists
        One row for each case. A usable column that has no node in `network` gets one.
    network : Network, optional
        A network whose nodes are kept. Its arcs matter to `from_present` and `favour`, and for
        locked and hidden nodes.
    settings, columns, sequence : optional
        Saved options, and how to interpret the columns. See `fit`.
    method : str, default "auto"
        The algorithm: "auto", "hill-climbing", "tabu", "pc", "chow-liu", "naive-bayes" or "tan".
    score : {"bic", "light-bic", "bdeu", "k2", "aic"}, default "bic"
        The score that the search maximises.
    target : str, optional
        The class variable of "naive-bayes" and "tan", or the root of a Chow-Liu tree.
    from_present : bool, default False
        Whether the search starts from the arcs of `network` instead of an empty graph.
    continuous : bool, default False
        Whether numeric columns become linear Gaussian nodes instead of being discretised.
    required, forbidden : sequence of (str, str), optional
        Arcs, as (parent, child), that the graph must or must not have.
    max_parents : int, optional
        Maximum number of parents of a node. By default there is no limit.
    arc_penalty : float, default 0
        Amount that each arc subtracts from the graph's log prior.
    favour : float, default 0
        Amount that is subtracted from the graph's log prior for each arc in which it differs from
        `network`.
    equivalent_sample_size : float, default 1
        Equivalent sample size of the BDeu score's prior.
    alpha : float, default 0.01
        Significance level of the PC algorithm's independence tests.
    bootstrap : int, default 0
        Number of bootstrap resamples for estimating each arc's confidence.
    smoothing, prior_weight, max_iterations, tolerance, restarts, variance_floor, seed : optional
        Options for estimating the parameters. See `fit`.

    Returns
    -------
    StructureResult
        The learned `network`, with its `arcs` and `score`, the `undirected` arcs whose direction
        the data do not determine, each arc's bootstrap `confidence`, and `warnings`.

    Raises
    ------
    ModelError
        If the constraints contradict each other.
    DataError
        If the data cannot be used, or `network` is a dynamic Bayesian network.
    BnError
        If an option is not valid.
    """
    table, config = resolve_learning_inputs(data, locals(), "fit", "search")
    return run_task(learn_network_task(network or Network(), table, config))


def predict(
    network: Network,
    data: TableLike,
    target: str,
    *,
    settings: Project | None = None,
    columns: ColumnSettingsLike | None = None,
    sequence: str | None = None,
) -> PredictionResult:
    """Compute the posterior of a target node for each row of data.

    Parameters
    ----------
    network : Network
        The network that makes the predictions.
    data : DataTable, DataFrame or mapping of lists
        The evidence, one row for each case. A column for `target` is not used as evidence.
    target : str
        The node to predict.
    settings, columns, sequence : optional
        Saved options, and how to interpret the columns. See `fit`.

    Returns
    -------
    PredictionResult
        Each row's most probable state in `predicted`, and its posterior in `probabilities`, of
        shape (rows, states). If the data have the target, `checked` scores the predictions against
        it. `save` writes the data with the predictions.

    Raises
    ------
    BnError
        If `target` is not a node that can be predicted, or the data cannot be used.
    """
    table, config = resolve_learning_inputs(data, locals())
    return run_task(predict_target_task(network, table, config, target))


def fill(
    network: Network,
    data: TableLike,
    *,
    settings: Project | None = None,
    columns: ColumnSettingsLike | None = None,
    sequence: str | None = None,
) -> AugmentedTable:
    """Impute each row's missing values with their jointly most probable states.

    Parameters
    ----------
    network : Network
        The network that the values are inferred from.
    data : DataTable, DataFrame or mapping of lists
        One row for each case.
    settings, columns, sequence : optional
        Saved options, and how to interpret the columns. See `fit`.

    Returns
    -------
    AugmentedTable
        The completed `table`, and `warnings`. `save` writes it.

    Raises
    ------
    DataError
        If no column matches a node, or the data cannot be used for another reason.
    """
    table, config = resolve_learning_inputs(data, locals())
    return run_task(impute_missing_values_task(network, table, config))


def cross_validate(
    data: TableLike,
    target: str,
    network: Network | None = None,
    folds: int | None = None,
    *,
    settings: Project | None = None,
    columns: ColumnSettingsLike | None = None,
    sequence: str | None = None,
    method: SearchMethod | None = None,
    score: ScoreName | None = None,
    continuous: bool | None = None,
    required: Sequence[tuple[str, str]] | None = None,
    forbidden: Sequence[tuple[str, str]] | None = None,
    max_parents: int | None = None,
    arc_penalty: float | None = None,
    equivalent_sample_size: float | None = None,
    alpha: float | None = None,
    smoothing: float | None = None,
    prior_weight: float | None = None,
    max_iterations: int | None = None,
    tolerance: float | None = None,
    restarts: int | None = None,
    variance_floor: float | None = None,
    seed: int | None = None,
) -> ValidationResult:
    """Estimate how well a network predicts a target, by stratified k-fold cross-validation.

    An option that is None takes its value from `settings`, or else has its default.

    Parameters
    ----------
    data : DataTable, DataFrame or mapping of lists
        One row for each case.
    target : str
        The discrete column or node to predict.
    network : Network, optional
        A network whose parameters are refitted in each fold. By default, each fold learns its own
        discretisation, structure and parameters.
    folds : int, default 5
        Number of folds.
    settings, columns, sequence : optional
        Saved options, and how to interpret the columns. See `fit`.
    method, score, continuous, required, forbidden, max_parents : optional
        Options for structure learning, which cannot be given with `network`. See `learn`.
    arc_penalty, equivalent_sample_size, alpha : optional
        Further options for structure learning, with the same restriction.
    smoothing, prior_weight, max_iterations, tolerance, restarts, variance_floor, seed : optional
        Options for estimating the parameters. See `fit`.

    Returns
    -------
    ValidationResult
        The held-out `accuracy`, `log_loss` and `confusion` matrix, with `top_k` and `auc`.

    Raises
    ------
    DataError
        If `target` is continuous, or there are more folds than cases in which it is known.
    BnError
        If an option is not valid, or an option for structure learning is given with `network`.
    """
    arguments = locals()
    if network is not None:
        search_overrides = get_keyword_values(arguments, SearchOptions)
        reject_search_overrides([name for name in search_overrides if name != "target"])

    table, config = resolve_learning_inputs(data, arguments, "fit", "search", "validate")
    return run_task(run_validation_task(table, config, network))


def marginal_likelihood(
    network: Network,
    data: TableLike,
    *,
    settings: Project | None = None,
    columns: ColumnSettingsLike | None = None,
    sequence: str | None = None,
    smoothing: float | None = None,
    prior_weight: float | None = None,
    max_iterations: int | None = None,
    tolerance: float | None = None,
    restarts: int | None = None,
    seed: int | None = None,
) -> MarginalLikelihood:
    """Compute the probability of data under a structure, with the parameters integrated out.

    The result is exact for complete data, and is otherwise Cheeseman and Stutz's approximation.

    Parameters
    ----------
    network : Network
        A discrete network that is not dynamic. The CPTs of locked nodes are taken as known.
    data : DataTable, DataFrame or mapping of lists
        One row for each case.
    settings, columns, sequence : optional
        Saved options, and how to interpret the columns. See `fit`.
    smoothing, prior_weight : float, optional
        The Dirichlet prior; see `fit`. With neither, the prior is uniform.
    max_iterations, tolerance, restarts, seed : optional
        Options for EM, which incomplete data need. See `fit`.

    Returns
    -------
    MarginalLikelihood
        The natural logarithm in `log`, and whether it is `exact`.

    Raises
    ------
    BnError
        If the network is continuous or dynamic, or a CPT row that the data use has no prior.
    """
    table, config = resolve_learning_inputs(data, locals(), "fit")
    lowered_network = lower_for_learning(network)
    dataset = encode_table(table, lowered_network, config.columns)
    return run_task(compute_marginal_likelihood_task(lowered_network, dataset, config.fit))


def bayes_factor(
    first: Network,
    second: Network,
    data: TableLike,
    *,
    settings: Project | None = None,
    columns: ColumnSettingsLike | None = None,
    sequence: str | None = None,
    smoothing: float | None = None,
    prior_weight: float | None = None,
    max_iterations: int | None = None,
    tolerance: float | None = None,
    restarts: int | None = None,
    seed: int | None = None,
) -> BayesFactor:
    """Compare two networks by the ratio of their marginal likelihoods.

    Parameters
    ----------
    first, second : Network
        Discrete networks that use the same columns, with the same states.
    data : DataTable, DataFrame or mapping of lists
        One row for each case.
    settings, columns, sequence : optional
        Saved options, and how to interpret the columns. See `fit`.
    smoothing, prior_weight, max_iterations, tolerance, restarts, seed : optional
        The prior, and options for EM. See `marginal_likelihood`.

    Returns
    -------
    BayesFactor
        The log Bayes factor in `log`, which is positive if the data favour `first`, and whether it
        is `exact`. Its `first` and `second` are the two marginal likelihoods.

    Raises
    ------
    DataError
        If the networks encode the data differently, or the data are impossible under both.
    BnError
        If either marginal likelihood is not defined.
    """
    table, config = resolve_learning_inputs(data, locals(), "fit")
    return run_task(compute_bayes_factor_task(first, second, table, config))
