name: Skills Inspector
description: Verify MCP servers that serve Agent Skills, or folders of skills
branding: {icon: check-circle, color: blue}

inputs:
  target:
    description: A server in skills-inspector.toml, a URL or a folder. By default, `local`
    default: ""
  targets:
    description: Several targets, separated by spaces or lines, and quoted as in a shell
    default: ""
  all:
    description: "`true` verifies every server in skills-inspector.toml"
    default: "false"
  command:
    description: The command of a stdio server, instead of a target
    default: ""
  options:
    description: More options for `verify`, quoted as in a shell. Nothing in them is expanded
    default: ""
  working-directory:
    description: Where to run
    default: .
  upload-sarif:
    description: >-
      `true` sends the findings of a complete run to code scanning. That needs `security-events: write`,
      and in a private repository also `actions: read` and `contents: read`
    default: "false"
  category:
    description: Distinguishes this upload from others for the same commit
    default: skills-inspector
  python:
    description: The Python to install with, version 3.11 or later
    default: python3

outputs:
  status:
    description: 0 passed, 1 failed, 2 wrong usage, 3 could not check everything
    value: ${{ steps.verify.outputs.status }}
  verdicts:
    description: A JSON object with each target's name and its verdict, which is passed, failed or incomplete
    value: ${{ steps.verify.outputs.verdicts }}
  reports:
    description: The folder with report.html, report.json, report.md and report.sarif
    value: ${{ steps.verify.outputs.reports }}

# Inputs reach the shell only through `env`, so that they cannot inject code.
runs:
  using: composite
  steps:
    - name: Install Skills Inspector
      id: install
      shell: bash
      env:
        INSPECTOR_PYTHON: ${{ inputs.python }}
      run: |
        home="$RUNNER_TEMP/skills-inspector"
        "$INSPECTOR_PYTHON" -m venv "$home"
        python="$home/bin/python"
        [ -e "$python" ] || python="$home/Scripts/python.exe"
        "$python" -m pip install --quiet --disable-pip-version-check \
          --constraint "$GITHUB_ACTION_PATH/packaging/pins.txt" "$GITHUB_ACTION_PATH"
        echo "python=$python" >> "$GITHUB_OUTPUT"

    - name: Verify
      id: verify
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INSPECTOR_PYTHON: ${{ steps.install.outputs.python }}
        INSPECTOR_TARGET: ${{ inputs.target }}
        INSPECTOR_TARGETS: ${{ inputs.targets }}
        INSPECTOR_ALL: ${{ inputs.all }}
        INSPECTOR_COMMAND: ${{ inputs.command }}
        INSPECTOR_OPTIONS: ${{ inputs.options }}
      run: |
        "$INSPECTOR_PYTHON" -P "$GITHUB_ACTION_PATH/packaging/action.py"

    - name: Upload the findings
      if: ${{ !cancelled() && inputs.upload-sarif == 'true' && steps.verify.outputs.sarif != '' }}
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.verify.outputs.sarif }}
        category: ${{ inputs.category }}
