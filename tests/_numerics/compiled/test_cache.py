import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
CALLEE = "from decisionstats._numerics.compiled import compiled\n@compiled\ndef inner():\n    return {}\n"
CALLER = (
    "from decisionstats._numerics.callee import inner\n"
    "from decisionstats._numerics.compiled import compiled\n"
    "@compiled\ndef outer():\n    return inner()\n"
)
PROBE = (
    "from decisionstats._numerics.caller import outer; print(outer(), len(outer.for_python.stats.cache_hits))"
)


def write_release(folder, answer):
    """The project, with a compiled function whose callee in another file returns `answer`."""
    shutil.copytree(
        ROOT / "decisionstats",
        folder / "decisionstats",
        ignore=shutil.ignore_patterns("__pycache__"),
        dirs_exist_ok=True,
    )
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    (folder / "decisionstats/_numerics/caller.py").write_text(CALLER)
    (folder / "decisionstats/_numerics/callee.py").write_text(CALLEE.format(answer))
    return folder


def probe(site, before="", **environment):
    """The function's answer in a new process, and whether it came from the cache."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    env = inherited | {"PYTHONPATH": str(site), "PYTHONDONTWRITEBYTECODE": "1"} | environment
    command = [sys.executable, "-c", before + PROBE]
    done = subprocess.run(command, cwd=site, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    answer, hits = map(int, done.stdout.split())
    return answer, hits > 0


def test_an_upgrade_with_pip_runs_the_new_callee(tmp_path):
    prefix = tmp_path / "environment"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", prefix], check=True)

    def install(answer):
        source = write_release(tmp_path / f"release{answer}", answer)
        subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel"], cwd=source, check=True)
        pip = [sys.executable, "-m", "pip", "--python", prefix, "install", "-q", "--no-index", "--no-deps"]
        subprocess.run([*pip, "--no-compile", "--force-reinstall", *source.glob("dist/*.whl")], check=True)
        return next(prefix.glob("**/site-packages"))

    site = install(1)
    assert probe(site) == (1, False)
    assert probe(site) == (1, True)
    install(2)
    assert list(site.glob("decisionstats/_numerics/__pycache__/caller.*.nbi")), "pip leaves the old cache"
    assert probe(site) == (2, False)


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_truncated_cache_is_compiled_again_and_mended(tmp_path, suffix):
    site = write_release(tmp_path, 1)
    probe(site)
    for path in site.rglob(f"*.{suffix}"):
        path.write_bytes(path.read_bytes()[:40])
    assert probe(site) == (1, False)
    assert probe(site) == (1, True)


@pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limit on file sizes")
def test_a_disk_that_fills_during_an_upgrade_never_brings_back_old_code(tmp_path):
    site = write_release(tmp_path, 1)
    probe(site)
    write_release(tmp_path, 2)
    room_for_the_index_only = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000)); "
    assert probe(site, room_for_the_index_only) == (2, False)
    assert probe(site) == (2, False)


@pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's cache folders")
def test_it_runs_uncached_where_no_folder_can_be_written(tmp_path):
    site = write_release(tmp_path, 1)
    # A file in a folder's place stops even root.
    blocked = site / "decisionstats/_numerics/__pycache__"
    blocked.touch()
    assert probe(site, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == (1, False)
