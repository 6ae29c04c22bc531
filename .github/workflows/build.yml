name: Build

on:
  workflow_dispatch:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # A Linux build runs on its own release of glibc and later ones.
          - { os: ubuntu-22.04, folder: AudioSearch, program: audiosearch }
          - { os: windows-latest, folder: AudioSearch, program: audiosearch-cli.exe }
          - { os: macos-latest, folder: AudioSearch.app, program: Contents/MacOS/audiosearch }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: python packaging/run.py build
      - name: Index and search the demo
        run: |
          program="dist/${{ matrix.folder }}/${{ matrix.program }}"
          "$program" demo demo
          "$program" search "demo/example bell.wav" --library demo/library
      - name: Record and play in the window
        if: runner.os == 'Linux'
        run: python packaging/run.py smoke
      # An artifact alone would lose links and the permission to execute.
      - run: tar -C dist -czf "AudioSearch-${{ runner.os }}.tar.gz" "${{ matrix.folder }}"
      - uses: actions/upload-artifact@v4
        with:
          name: AudioSearch-${{ runner.os }}
          path: AudioSearch-${{ runner.os }}.tar.gz
