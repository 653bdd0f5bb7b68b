"""Reads [{text, listed}] and says whether FastMCP's `read_skill` would accept each frontmatter."""

import json
import sys

from fastmcp.skills import _snapshot

# Only the parser is compared here. The sweep covers the rules for each field.
_snapshot.SkillFrontmatter.model_validate = _snapshot.SkillFrontmatter.model_construct
_snapshot.SkillFrontmatter.metadata = None

answers = []
for case in json.load(sys.stdin):
    try:
        fields = _snapshot.parse_frontmatter(case["text"].encode()).root
        answers.append(json.dumps(fields, sort_keys=True) == json.dumps(case["listed"], sort_keys=True))
    except (ValueError, TypeError):
        answers.append(False)
print(json.dumps(answers))
