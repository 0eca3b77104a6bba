"""Ahead-of-time compilation by `bnstudio compile`."""

import importlib
import json
import pkgutil

from bnstudio import core, precompile
from bnstudio.cli.main import main
from bnstudio.core.inference.warm_up import warm_up_method
from bnstudio.core.utils.jit.kernel import Kernel


def find_kernel_names():
    """Return the qualified name of every kernel in `bnstudio.core`."""
    kernel_names = set()
    for module_info in pkgutil.walk_packages(core.__path__, "bnstudio.core."):
        module = importlib.import_module(module_info.name)
        kernel_names |= {value.name for value in vars(module).values() if isinstance(value, Kernel)}
    return kernel_names


def test_stages_call_every_kernel(monkeypatch):
    called_names = set()
    original_call = Kernel.__call__

    def record_call(kernel, *arguments):
        called_names.add(kernel.name)
        return original_call(kernel, *arguments)

    monkeypatch.setattr(Kernel, "__call__", record_call)
    warm_up_method.cache_clear()
    for stage in precompile.STAGES:
        stage()

    assert called_names == find_kernel_names()


def test_unwritable_cache_is_a_warning(tmp_path, monkeypatch, capsys):
    regular_file = tmp_path / "file"
    regular_file.write_text("")
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(regular_file))

    assert main(["compile", "--json"]) == 0

    result = json.loads(capsys.readouterr().out)
    assert not result["cached"]
    assert "not writable" in result["warnings"][0]


def test_compiling_with_jit_disabled_is_an_error(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")

    assert main(["compile"]) == 2

    assert "NUMBA_DISABLE_JIT" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
