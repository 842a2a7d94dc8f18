import pytest


@pytest.fixture(autouse=True)
def _few_endgames_and_no_picture(monkeypatch, request):
    """Each costs most of a second in every run."""
    pytest.importorskip("sb3_contrib")
    if "in_full" not in request.node.name:
        monkeypatch.setattr("agents.training.monitor._PROBE_GAMES", 8)
        monkeypatch.setattr("agents.training.logs.learning_curve", lambda *_: NoPicture())


class NoPicture:
    def savefig(self, path, **_):
        path.touch()
