from cli_cases import stored, succeed


def test_run_and_ask_take_the_botorch_sampler(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    succeed("run s.db --sampler botorch --seed 0 --trials 10 -p x=float:0:1 -- echo {x}")
    succeed("ask s.db")
    assert stored().trials[10].params["x"] < 0.01  # the model has seen that less is better
