version: "2"
run:
  build-tags: [cheaders, repository]
linters:
  default: standard
  enable:
    - copyloopvar
    - durationcheck
    - errorlint
    - gocognit
    - gocritic
    - intrange
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
    - wastedassign
  settings:
    gocognit:
      min-complexity: 30
    revive:
      enable-default-rules: true
      rules:
        - name: dot-imports
          arguments:
            - allowed-packages: [github.com/vkcuda/vkcuda/internal/gputest]
    staticcheck:
      dot-import-whitelist: [github.com/vkcuda/vkcuda/internal/gputest]
  exclusions:
    rules:
      # A deferred Close has nothing left to report to.
      - linters: [errcheck]
        source: '^\s*defer \S+\.Close\(\)$'
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt, goimports]
