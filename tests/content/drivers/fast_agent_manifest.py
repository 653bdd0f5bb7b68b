"""Reads [{text, listed}] and says whether fast-agent would install each."""

import json
import sys
import tempfile
from pathlib import Path

from fast_agent.skills.mcp_registry import McpRegistrySkill, _verify_manifest

answers = []
with tempfile.TemporaryDirectory() as folder:
    for case in json.load(sys.stdin):
        Path(folder, "SKILL.md").write_bytes(case["text"].encode())
        skill = McpRegistrySkill("a", "d", "skill://a/SKILL.md", "server", frontmatter=case["listed"])
        try:
            _verify_manifest(skill, Path(folder))
            answers.append(True)
        except ValueError:
            answers.append(False)
print(json.dumps(answers))
