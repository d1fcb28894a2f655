# The quick checks of scripts/lint, which installs the versions that CI uses.
repos:
  - repo: local
    hooks:
      - {id: ruff, name: ruff, entry: scripts/lint ruff, language: system, types: [python], pass_filenames: false}
      - {id: shellcheck, name: shellcheck, entry: scripts/lint shellcheck, language: system, types: [shell], pass_filenames: false}
      - {id: actionlint, name: actionlint, entry: scripts/lint actionlint, language: system, files: ^\.github/workflows/, pass_filenames: false}
      - {id: clang-format, name: clang-format, entry: scripts/lint clang-format, language: system, types_or: [c, c++], pass_filenames: false}
