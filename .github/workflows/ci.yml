# The checks of .ci/run, as parallel jobs. Each script installs what it needs.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  check:
    name: ${{ matrix.script }}
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 50
    strategy:
      fail-fast: false
      matrix:
        script: [lint, run, test --all, sanitize, check-compilers]
    steps:
      # Without git, the checkout has no index, from which scripts/lint lists the files.
      - run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates ccache git
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: /usr/local/bin/micromamba
      - run: scripts/${{ matrix.script }}
