import errno

import pytest
from numba.core import caching

from followsim.core import jit


def double(x):
    return 2 * x


@pytest.fixture(autouse=True)
def fresh_start(tmp_path, monkeypatch):
    monkeypatch.setattr(caching.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(jit._Announcer, "news", jit._Announcer.news)
    monkeypatch.setattr(jit._Cache, "warned", False)


def refuse(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_a_kernel_is_compiled_once():
    first, second = jit.kernel(double), jit.kernel(double)
    assert first(2) == second(2) == 4
    assert (len(first.stats.cache_hits), len(second.stats.cache_hits)) == (0, 1)


def test_a_kernel_runs_with_no_writable_cache_folder(monkeypatch):
    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refuse)
    assert jit.kernel(double)(2) == 4
    assert "NUMBA_CACHE_DIR" in jit._Announcer.news


def test_a_kernel_runs_when_the_cache_disk_is_full(monkeypatch, capsys):
    monkeypatch.setattr(caching.IndexDataCacheFile, "save", refuse)
    compiled = jit.kernel(double)
    assert (compiled(2), compiled(0.5)) == (4, 1)
    assert capsys.readouterr().err.count("No space left on device") == 1
