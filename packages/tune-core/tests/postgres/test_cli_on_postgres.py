from cli_cases import refuse, started, succeed

import tune_core


def test_runners_share_a_total_and_no_message_shows_the_password(database, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    line = f"run {database} --sampler random -p x=float:0:1 --trials 30 --jobs 2 --keep-best 1"
    program = "-- sh -c 'sleep 0.05; echo $0' {x} {directory}"
    with started(f"{line} {program}") as a, started(f"{line} {program}") as b:
        said = [*a.communicate(), *b.communicate()]
    assert a.returncode == b.returncode == 0
    study = tune_core.load_study(study_name=None, storage=database)
    assert [trial.state.name for trial in study.trials] == ["COMPLETE"] * 30
    assert study.best_trial.directory.parent == tmp_path / "tune-trials"
    said += [succeed("list", database).out, refuse("show --name other", database)]
    assert "s3cret" not in "".join(said)
