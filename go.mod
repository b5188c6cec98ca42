module github.com/vkcuda/vkcuda

go 1.26.0

require (
	github.com/ebitengine/purego v0.11.3
	golang.org/x/sys v0.51.0
)
