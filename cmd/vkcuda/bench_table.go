package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/vkcuda/vkcuda/cmd/vkcuda/internal/bench"
)

func printTable(out io.Writer, gpu string, results []bench.Result, withC bool) error {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	row := func(cells ...string) {
		if !withC {
			cells = cells[:len(cells)-2]
		}
		_, _ = fmt.Fprintln(table, strings.Join(cells, "\t")+"\t") // Writing to a Builder cannot fail.
	}
	row("size", "method", "µs/frame", "vs sample", "allocs/frame",
		"latency µs", "p99", "vs sample", "C µs/frame", "Go/C")
	var video []bench.Result
	for _, r := range results {
		if r.Streams > 0 {
			video = append(video, r)
			continue
		}
		sample := results[slices.IndexFunc(results, func(s bench.Result) bool {
			return s.Name == "sample" && s.Width == r.Width && s.Height == r.Height
		})]
		row(fmt.Sprintf("%dx%d", r.Width, r.Height), r.Name,
			ratio("%.1f", r.PerFrame, 1), ratio("%.2fx", sample.PerFrame, r.PerFrame),
			fmt.Sprintf("%.2f", r.AllocsPerFrame),
			ratio("%.0f", r.Latency, 1), ratio("%.0f", r.LatencyP99, 1), ratio("%.2fx", sample.Latency, r.Latency),
			ratio("%.1f", r.InC, 1), ratio("%.3f", r.PerFrame, r.InC))
	}
	if video != nil {
		_, _ = fmt.Fprintln(table, "\nsize\tmethod\tµs/frame\tframes/s\tof decoding alone\t")
	}
	for _, r := range video {
		alone := video[slices.IndexFunc(video, func(s bench.Result) bool { return s.Streams == r.Streams })]
		_, _ = fmt.Fprintf(table, "%dx%d\t%s\t%.1f\t%.0f\t%.1f%%\t\n",
			r.Width, r.Height, r.Name, r.PerFrame, 1e6/r.PerFrame, 100*alone.PerFrame/r.PerFrame)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	_, err := fmt.Fprintf(out, "%s\n%s", gpu, text.String())
	return err
}

// ratio formats a/b, or gives a dash if either number was not measured.
func ratio(format string, a, b float64) string {
	if a == 0 || b == 0 {
		return "-"
	}
	return fmt.Sprintf(format, a/b)
}
