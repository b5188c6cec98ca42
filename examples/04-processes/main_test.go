package main

import (
	"bytes"
	"log"
	"os"
	"strings"
	"testing"

	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "worker" {
		main()
		return
	}
	m.Run()
}

func TestWorkerFillsTheBuffer(t *testing.T) {
	Need(t)
	var output bytes.Buffer
	log.SetOutput(&output)
	main()
	if !strings.Contains(output.String(), "100 frames from another process are right") {
		t.Errorf("it printed %q", output.String())
	}
}
