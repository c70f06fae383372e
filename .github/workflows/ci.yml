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
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - name: embedded
            package: .
            options: --cluster embedded
          - name: kind
            package: .[kind]
            options: --cluster kind
          - name: team-suite
            package: .
            options: --suite examples/team-suite --implementation examples/team-suite/implementation.toml
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install "${{ matrix.package }}"
      - name: Conformance gate
        run: kubeproof run ${{ matrix.options }} --report report
      - name: Show the summary
        if: ${{ !cancelled() }}
        run: cat report/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: report-${{ matrix.name }}
          path: report
