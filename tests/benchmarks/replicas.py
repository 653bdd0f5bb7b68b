"""How often a default run names one stale replica: python -m tests.benchmarks.replicas [RUNS]"""

import sys

from tests.servers.balancer import Balancer
from tests.servers.scripted import ScriptedServer, skill_md
from tests.support import rules, verify

NEW = {f"s{number}/SKILL.md": skill_md(f"s{number}") for number in range(3)}
OLD = NEW | {"s1/SKILL.md": skill_md("s1", "Old\n")}
BALANCERS = {
    "round robin by request": {},
    "random by request": {"is_random": True},
    "round robin by connection": {"by": "connection"},
    "random by connection": {"by": "connection", "is_random": True},
}


def main(runs):
    new, old = (ScriptedServer(files).http().url for files in (NEW, OLD))
    for name, options in BALANCERS.items():
        named = []
        for replicas in ([new, new, old], [new, new, new, new, old], [new, new, new]):
            with Balancer(replicas, **options) as balancer:
                found = [rules(verify(balancer.target())) for _ in range(runs)]
            named.append(found.count(["replicas-differ"] if old in replicas else []))
        print(f"{name}: {named} of {runs} runs are right with 1 of 3, 1 of 5 and none stale", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 20)
