"""Environment variables that commonly contain credentials, whose names a stranger could guess."""

import re

_SERVICES = """
    ACTIONS ANTHROPIC ARM ARTIFACTORY ATLASSIAN AZURE BITBUCKET BUILDKITE CARGO CI CIRCLE CLAUDE CLOUDFLARE
    CLOUDSDK CODECOV CODEX COHERE COPILOT CURSOR DATABRICKS DATADOG DD DEEPSEEK DIGITALOCEAN DISCORD DOCKER
    DOCKERHUB FIREBASE FLY GCLOUD GCP GEM GEMINI GH GITHUB GITLAB GOOGLE GROQ HEROKU HF HUGGING HUGGINGFACE
    JIRA MISTRAL MYSQL NETLIFY NODE NPM NUGET OP OPENAI OPENROUTER PERPLEXITY POETRY POSTGRES PULUMI PYPI
    REPLICATE SENDGRID SENTRY SLACK SSH STRIPE SUPABASE SYSTEM TF TOGETHER TWILIO TWINE UV VAULT VERCEL
    WANDB XAI YARN
"""
_CREDENTIAL_WORDS = (
    "KEY|TOKEN|SECRET|PASSWORD|PWD|PAT(?![A-Z])|AUTH|CREDENTIAL|JWT|SESSION|HEADERS|CONNECTION_STRING"
)
_PROTECTED = re.compile(
    "|".join(
        [
            f"({'|'.join(_SERVICES.split())})_.*({_CREDENTIAL_WORDS}).*",
            "AWS_(?!(DEFAULT_)?REGION$).*",
            "SKILLS_INSPECTOR_.*",
            "PGPASSWORD",
            # URLs that often contain a password.
            "(HTTPS?|ALL)_PROXY|(DATABASE|REDIS|MONGODB|POSTGRES)_UR[LI]|(PIP|UV)(_EXTRA)?_INDEX_URL",
        ]
    ),
    re.IGNORECASE,  # as names are on Windows
)


def is_well_known_credential(name: str) -> bool:
    return bool(_PROTECTED.fullmatch(name))


def is_blanked_by_claude_code(name: str) -> bool:
    """Return whether Claude Code empties this variable for a URL server. Its docs list only some names."""
    if name in ("AWS_BEARER_TOKEN_BEDROCK", "HTTPS_PROXY", "NPM_TOKEN"):
        return True
    return name.startswith(("ANTHROPIC_", "CLAUDE_CODE_")) and is_well_known_credential(name)
