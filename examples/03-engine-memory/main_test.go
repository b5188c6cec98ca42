package main

import (
	"testing"

	"github.com/vkcuda/vkcuda/examples/internal/engine"
	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/internal/testkit/standin"
)

func TestEngineMemoryIsShared(t *testing.T) {
	Use(t, map[string]standin.Kernel{"hello": func(args []standin.Arg) bool {
		for i := range 256 * 256 {
			copy(args[0].Levels[0].Row(i/256, 0)[4*(i%256):], []byte{byte(i), byte(i >> 8), 160, 255})
		}
		return true
	}})
	e := engine.New(Logger(t))
	defer e.Close()
	OK(t, share(e))
}
