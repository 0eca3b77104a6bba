"""The reference-counted limit on other libraries' threads."""

import warnings

from threadpoolctl import threadpool_info

from bnstudio.core.utils.thread_limits import limit_library_threads


def test_limit_holds_until_the_outermost_context_exits():
    with limit_library_threads():
        with limit_library_threads():
            inner_filters = list(warnings.filters)
        assert warnings.filters == inner_filters
        assert {pool["num_threads"] for pool in threadpool_info()} == {1}
    assert warnings.filters != inner_filters
