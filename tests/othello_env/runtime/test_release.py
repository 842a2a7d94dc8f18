from importlib import metadata

from othello_env._runtime import release


def test_an_extra_is_installed_by_its_libraries_and_never_by_this_projects_name(monkeypatch):
    lines = ["numpy>=2", "torch>=2.4; extra == 'train'", 'dask[distributed] ; extra == "cluster"']
    monkeypatch.setattr(metadata, "requires", lambda _: lines)
    assert release.install_command("train") == 'pip install "torch>=2.4"'
    assert release.install_command("cluster") == 'pip install "dask[distributed]"'


def test_a_checkout_that_is_not_installed_still_has_answers(monkeypatch):
    monkeypatch.setattr(release, "NAME", "not-installed")
    assert release.version() == "unknown"
    assert release.install_command("train") == 'pip install ".[train]"'
