version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - misspell
    - nolintlint
    - revive
    - unconvert
  exclusions:
    presets:
      - std-error-handling
    rules:
      # Tests share helpers that read and close the body.
      - path: _test\.go
        linters: [bodyclose]
      # The interface that a dialect implements documents its methods.
      - path: internal/wire/.*/
        text: exported method Dialect

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
