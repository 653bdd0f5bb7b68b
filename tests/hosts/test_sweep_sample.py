"""A seeded sample of the sweep. `bootstrap.py readers` runs all of it."""

import pytest

from inspector.checks.hosts import evidence, losses
from inspector.checks.judge import judge
from inspector.model.results.result import Policy
from tests.hosts.cases import cases, sample
from tests.hosts.processes import COMMANDS, RealHosts, are_installed
from tests.hosts.sweep import REQUIRED_AGREEMENT
from tests.hosts.trial import run_trial
from tests.support import needs

pytestmark = pytest.mark.timeout(600)


def test_the_inspector_agrees_with_the_real_hosts(monkeypatch):
    needs(are_installed(), "A host")
    with RealHosts() as hosts:
        trials = [run_trial(case, hosts.load_from) for case in sample(cases(0), 110, seed=0)]

    # The test would prove nothing if every host failed, or if no mutation had an effect.
    assert 30 < len([trial for trial in trials if trial.has_loss]) < len(trials) - 10
    assert [str(trial) for trial in trials if trial.is_silent_loss] == []
    assert [str(trial) for trial in trials if trial.is_false_alarm] == []
    for name in COMMANDS:
        misjudged = [str(trial) for trial in trials if name in trial.misjudged]
        assert len(misjudged) <= (1 - REQUIRED_AGREEMENT) * len(trials), "\n".join(misjudged)

    # The fast path for ordinary skills changes no verdict.
    for module in (evidence, losses):
        monkeypatch.setattr(module, "is_ordinary_entry", lambda entry: False)
    monkeypatch.setattr(evidence, "is_ordinary_result", lambda result, is_modern: False)
    for trial in trials:
        assert judge(trial.result.capture, Policy()).hosts == trial.result.hosts, trial.case.name
