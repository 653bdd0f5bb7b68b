"""Exchanges and lines of stderr know their run."""

from inspector.model.evidence.traffic import Exchange
from inspector.sources.wire.monitor import Monitor


def test_what_is_logged_belongs_to_the_newest_run_unless_it_names_another():
    monitor = Monitor()
    first = monitor.begin_run("One", 10)
    monitor.log.add("a", written=11)
    second = monitor.begin_run("Two", 20)
    monitor.log.add("b", written=21)
    monitor.traffic.add(Exchange(1, 21, 0, "m", None, "", "", 0))
    monitor.traffic.add(Exchange(2, 22, 0, "m", None, "", "", 0, run=first))

    assert [each.run for each in monitor.traffic.exchanges()] == [second, first]
    assert monitor.traffic.run_at(15) is first
    lines = [(line.text, line.written, line.run.title) for line in monitor.log.last_lines(9)]
    assert lines == [("a", 11, "One"), ("b", 21, "Two")]
