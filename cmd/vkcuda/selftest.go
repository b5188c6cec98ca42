package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/vkcuda/vkcuda/cmd/vkcuda/internal/selftest"
	"github.com/vkcuda/vkcuda/interop"
)

const selftestUsage = `usage: vkcuda selftest

Sends data between the two APIs in every shape and format, on both routes, and prints a table for a
bug report. What this GPU refuses is skipped. CUDA_VISIBLE_DEVICES picks a GPU.`

func runSelftest(ctx context.Context, args []string, out, diagnostics io.Writer) error {
	if err := parseFlags(newFlags(selftestUsage, diagnostics), args); err != nil {
		return err
	}
	dev, err := interop.Open(interop.Options{})
	if err != nil {
		_, err := fmt.Fprintf(out, "%s\n\nFAILED: %v\nvkcuda doctor says more.\n\n0 passed, 1 failed, 0 skipped\n", build(), err)
		return cmp.Or(err, errReported)
	}
	defer dev.Close()
	progress, start, gpu := newProgress(diagnostics), time.Now(), dev.Vulkan().Physical()
	results := selftest.Run(ctx, dev, func(done, all int) { progress.show("%d of %d", done, all) })
	progress.end()
	heading := fmt.Sprintf("%s\n%s, %s, CUDA %s, Vulkan %v; %.0f s",
		build(), gpu.Name, gpu.Driver, cudaVersion(dev.CUDA().Device().DriverVersion), gpu.APIVersion, time.Since(start).Seconds())
	text, all := tabulate(results)
	if _, err := fmt.Fprintf(out, "%s\n\n%s\n%d passed, %d failed, %d skipped\n", heading, text, all.passed, all.failed, all.skipped); err != nil || all.failed == 0 && all.passed > 0 {
		return cmp.Or(err, ctx.Err())
	}
	return errReported
}

// build says which program this is, for a bug report.
func build() string {
	version := "unknown"
	if info, ok := debug.ReadBuildInfo(); ok {
		version = cmp.Or(info.Main.Version, version)
	}
	return fmt.Sprintf("vkcuda %s, %s, %s/%s", version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

type tally struct{ passed, failed, skipped int }

func (t *tally) add(r selftest.Result) {
	switch {
	case r.Err == nil:
		t.passed++
	case r.Skipped:
		t.skipped++
	default:
		t.failed++
	}
}

func (t tally) String() string {
	var parts []string
	for i, count := range []int{t.passed, t.failed, t.skipped} {
		if count > 0 {
			parts = append(parts, fmt.Sprint(count, [...]string{" ok", " FAILED", " skipped"}[i]))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "-")
}

// tabulate gives a Markdown table, and then the first failures and skips.
func tabulate(results []selftest.Result) (string, tally) {
	const mostNotes = 20
	var (
		text        strings.Builder
		rows        []string
		all         tally
		cells       = map[[2]string]tally{}
		table       = tabwriter.NewWriter(&text, 0, 0, 1, ' ', 0)
		failed, out []string
	)
	for _, r := range results {
		cell := cells[[2]string{r.Row, r.Way}]
		cell.add(r)
		all.add(r)
		if cells[[2]string{r.Row, r.Way}] = cell; !slices.Contains(rows, r.Row) {
			rows = append(rows, r.Row)
		}
		if note := fmt.Sprintf("%s %s, %s: %v\n", r.Row, r.Name, r.Way, r.Err); r.Skipped {
			out = append(out, "- skipped "+note)
		} else if r.Err != nil {
			failed = append(failed, "- FAILED "+note)
		}
	}
	_, _ = fmt.Fprintf(table, "| \t| %s\t|\n%s|\n", strings.Join(selftest.Ways, "\t| "), strings.Repeat("| ---\t", 1+len(selftest.Ways)))
	for _, row := range rows {
		_, _ = fmt.Fprint(table, "| ", row)
		for _, way := range selftest.Ways {
			_, _ = fmt.Fprint(table, "\t| ", cells[[2]string{row, way}])
		}
		_, _ = fmt.Fprintln(table, "\t|")
	}
	_ = table.Flush() // a Builder cannot fail
	notes := slices.Concat(failed, out)
	if len(notes) > mostNotes {
		notes = append(notes[:mostNotes], fmt.Sprintf("- and %d more\n", len(notes)-mostNotes))
	}
	if len(notes) > 0 {
		text.WriteString("\n" + strings.Join(notes, ""))
	}
	return text.String(), all
}
