version: "2"

run:
  build-tags: [e2e]

linters:
  default: standard
  enable: [errorlint, gochecksumtype, misspell, unconvert, unparam]
  exclusions:
    # Errors from Close and from printing to a terminal have nobody to go to.
    presets: [std-error-handling]
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
