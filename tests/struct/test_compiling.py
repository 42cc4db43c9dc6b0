"""The disk cache of compiled code, in the states that a crash or a cluster leaves it in."""

import os
import subprocess
import sys

import numba
import pytest

from mc_latent.struct.cpu.compiling import compile_cached


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return tmp_path


def comes_from_disk():
    double = compile_cached(lambda x: 2 * x, "double", "i8(i8)")
    assert double(21) == 42
    return bool(double.stats.cache_hits)


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_an_empty_or_cut_file_is_replaced(folder, suffix, kept):
    assert not comes_from_disk()
    (file,) = folder.rglob(f"*.{suffix}")
    os.truncate(file, int(kept * file.stat().st_size))
    assert not comes_from_disk()
    assert comes_from_disk()


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_file_that_cannot_be_read_or_written_is_done_without(folder, suffix):
    comes_from_disk()
    (file,) = folder.rglob(f"*.{suffix}")
    file.unlink()
    file.mkdir()
    assert not comes_from_disk()


def test_an_error_in_the_function_is_raised(folder):
    with pytest.raises(numba.TypingError):
        compile_cached(lambda x: x.missing, "wrong", "i8(i8)")


@pytest.mark.slow
def test_each_kind_of_processor_has_files_of_its_own(tmp_path):
    script = "from mc_latent.struct.cpu.ordering import sorter; sorter()"
    for processor in ({}, {"NUMBA_CPU_NAME": "generic"}):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)} | processor
        subprocess.run([sys.executable, "-c", script], env=environment, check=True)
    assert len(list(tmp_path.rglob("*.nbi"))) == 2
