name: Prepare a runner
description: Installs Python and, on Linux, the libraries that Qt needs.
inputs:
  python:
    description: Its version.
    required: true
runs:
  using: composite
  steps:
    - uses: actions/setup-python@v6
      with:
        python-version: ${{ inputs.python }}
    # bootstrap.py installs them itself only as root.
    - if: runner.os == 'Linux'
      shell: bash
      working-directory: packaging
      run: |
        sudo apt-get update -qq
        python -c 'from provisioning import QT_PACKAGES, X11_PACKAGES; print(QT_PACKAGES, X11_PACKAGES)' |
          xargs sudo apt-get install -qq -y --no-install-recommends xvfb
