"""Checks that all replicas of a server serve the same skills."""

from inspector.checks.rule import SKILLS_SPEC, Rule
from inspector.model.results.findings import Severity

REPLICAS_DIFFER = Rule(
    "replicas-differ",
    Severity.ERROR,
    "Replicas serve different versions",
    "A host can get a listing from one replica and a file from another. It then rejects the file, or asks"
    " for approval again.",
    "Deploy the same version to every replica, or take the outdated ones out of the load balancer."
    " If a deploy is under way, verify again when it has finished.",
    f"{SKILLS_SPEC}#verification-on-read",
)
