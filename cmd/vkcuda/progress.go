package main

import (
	"fmt"
	"io"
	"os"
	"time"
)

// A progress shows one changing line on a terminal, and nothing on any other output.
type progress struct {
	terminal io.Writer
	line     string
	updated  time.Time
}

func newProgress(diagnostics io.Writer) *progress {
	if file, ok := diagnostics.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode()&os.ModeCharDevice != 0 {
			return &progress{terminal: file}
		}
	}
	return &progress{terminal: io.Discard}
}

const clearLine = "\r\x1b[K"

func (p *progress) show(format string, args ...any) {
	p.line = fmt.Sprintf(format, args...)
	if time.Since(p.updated) > time.Second/5 {
		p.updated = time.Now()
		_, _ = fmt.Fprint(p.terminal, clearLine, p.line)
	}
}

func (p *progress) end() {
	if p.line != "" {
		_, _ = fmt.Fprintln(p.terminal, clearLine+p.line)
	}
}
