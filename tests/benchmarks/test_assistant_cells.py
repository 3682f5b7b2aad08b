import pytest

from benchmarks import assistant


def test_recorded_figures_are_shown_only_for_their_own_model(monkeypatch, capsys):
    def measure(name):
        raise LookupError(f"{name} would be measured")

    monkeypatch.setattr(assistant, "sol_gel_assistant", measure)
    monkeypatch.setattr("sys.argv", ["assistant", "--model", "solgel"])
    assistant.main()
    assert "ms a recipe" in capsys.readouterr().out
    monkeypatch.setattr("sys.argv", ["assistant", "--model", "another"])
    with pytest.raises(LookupError, match="another would be measured"):
        assistant.main()
