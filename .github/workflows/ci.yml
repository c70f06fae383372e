name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  gate:
    name: ${{ matrix.name }}
    runs-on: ${{ matrix.runner || 'ubuntu-24.04' }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - name: embedded
            options: --cluster embedded
          - name: embedded-arm
            runner: ubuntu-24.04-arm
            options: --cluster embedded
          - name: embedded-macos
            runner: macos-15
            options: --cluster embedded
          - name: embedded-newest
            options: --cluster embedded
            kubernetes: 1.37.0
          - name: kind
            kind: v0.31.0
            options: --cluster kind
            kubernetes: 1.34.3
          - name: kind-newest
            kind: v0.33.0
            options: --cluster kind
            kubernetes: 1.37.0
          - name: team-suite
            options: --suite examples/team-suite --implementation examples/team-suite/implementation.toml
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
      - uses: actions/setup-python@e797f83bcb11b83ae66e0230d6156d7c80228e7c # v6.0.0
        with:
          python-version: "3.11"
      - run: pip install "${{ matrix.kind && '.[kind]' || '.' }}"
      - name: Put the pinned kind ahead of the runner's own
        if: ${{ matrix.kind }}
        run: |
          GOBIN="$RUNNER_TEMP/bin" go install "sigs.k8s.io/kind@${{ matrix.kind }}"
          echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
      - name: Conformance gate
        run: >-
          kubeproof run ${{ matrix.options }} --report report
          ${{ matrix.kubernetes && format('-- --kube-version={0}', matrix.kubernetes) || '' }}
      - name: Show the summary
        if: ${{ !cancelled() }}
        run: cat report/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        if: ${{ !cancelled() }}
        with:
          name: report-${{ matrix.name }}
          path: report

  tests:
    name: ${{ matrix.name }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - name: tests
            python: "3.11"
          - name: slow
            python: "3.11"
            options: -e slow
          - name: go
            python: "3.11"
            options: -e go-example,kubebuilder
          - name: oldest-dependencies
            python: "3.11"
            options: -e oldest
          - name: newest-dependencies
            python: "3.13"
            options: -e newest
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
      - uses: actions/setup-python@e797f83bcb11b83ae66e0230d6156d7c80228e7c # v6.0.0
        with:
          python-version: ${{ matrix.python }}
      - name: Allow the user namespaces that bubblewrap needs
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Pin the test runner
        run: |
          printf '%s\n' tox==4.71.1 tox-uv==1.40.1 uv==0.13.15 > "$RUNNER_TEMP/constraints.txt"
          echo "PIP_CONSTRAINT=$RUNNER_TEMP/constraints.txt" >> "$GITHUB_ENV"
      - name: The README's test command
        run: python3 -m venv .venv && .venv/bin/pip install tox-uv && .venv/bin/tox ${{ matrix.options }}
