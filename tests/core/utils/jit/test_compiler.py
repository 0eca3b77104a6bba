"""The key of the marker that records a complete build."""

from pathlib import Path

from bnstudio.core.utils import formatting, optimisers
from bnstudio.core.utils.jit.compiler import read_kernel_sources


def test_build_marker_depends_only_on_modules_that_may_define_kernels():
    sources = read_kernel_sources()
    assert Path(optimisers.__file__).read_bytes() in sources
    assert Path(formatting.__file__).read_bytes() not in sources
