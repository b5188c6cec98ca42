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
    - lll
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
    lll:
      line-length: 120
      tab-width: 4
    revive:
      enable-default-rules: true
      rules:
        - name: dot-imports
          arguments:
            - allowed-packages: [github.com/vkcuda/vkcuda/internal/testkit/gputest]
    staticcheck:
      dot-import-whitelist: [github.com/vkcuda/vkcuda/internal/testkit/gputest]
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
