import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("script", sorted((ROOT / "vignettes").glob("*.py")), ids=lambda script: script.stem)
def test_a_vignette_runs_and_draws(script, request, tmp_path, monkeypatch):
    if "DECISIONSTATS_DATA" in script.read_text("utf-8"):
        request.getfixturevalue("real_data")
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(script), run_name="__main__")
    assert plt.get_fignums()
    assert not list(tmp_path.iterdir())


def test_the_readmes_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec((ROOT / "README.md").read_text("utf-8").split("```python")[1].split("```")[0], {})
    assert (tmp_path / "rates.png").exists()
