import pytest


@pytest.fixture
def no_pictures(monkeypatch):
    """Drawing the curve takes longer than these small trainings do."""
    monkeypatch.setattr("simdeck.experiments.training.trainer.draw_curve", lambda *arguments: None)
