// Package repocheck tests the repository itself: the recorded API, the code in the manual, what each
// package links, and installing the module. Its tests need the Go tool, and so the build tag "repository".
package repocheck
