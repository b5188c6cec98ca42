//go:build !linux || wayland

package main

func lacksGLX() bool { return false }
