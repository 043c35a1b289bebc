# Builds the wheel for each system, tries it, and keeps it as an artefact of the run.
# Only the Linux steps have been run, and not on GitHub.
name: Wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.system }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: PyO3/maturin-action@v1
        with:
          working-directory: python
          args: --release --out ../dist
          manylinux: "2_28"
      - name: Run the taxi join
        shell: bash
        run: |
          pip install dist/*.whl
          datafusion-spatial-cli -f examples/taxi/small_city.sql -f examples/taxi/pickups.sql
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.system }}
          path: dist
