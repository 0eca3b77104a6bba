"""The core count under a CPU affinity mask."""

import os
import subprocess
import sys

import pytest


@pytest.mark.skipif(
    not hasattr(os, "sched_setaffinity"), reason="Windows and macOS lack os.sched_setaffinity."
)
def test_core_count_follows_the_cpu_affinity_mask():
    script = (
        "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]);"
        "from bnstudio.core.utils.parallel import CORE_COUNT; print(CORE_COUNT)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "1"
