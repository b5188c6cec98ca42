package main

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/vkcuda/vkcuda/cmd/vkcuda/internal/bench"
	"github.com/vkcuda/vkcuda/internal/binding/cuapi"
	"github.com/vkcuda/vkcuda/internal/binding/ffi"
	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/internal/testkit/intercept"
	"github.com/vkcuda/vkcuda/internal/testkit/testvideo"
	"github.com/vkcuda/vkcuda/interop"
)

func vkcuda(t *testing.T, args string) (string, error) {
	var out bytes.Buffer
	err := run(t.Context(), strings.Fields(args), &out, &out)
	return out.String(), err
}

const briefly = "bench -size 64x32 -rounds 2 -frames 10"

func TestBenchJSON(t *testing.T) {
	Use(t)
	var (
		rows  []map[string]any
		names []string
	)
	OK(t, json.Unmarshal([]byte(Must(vkcuda(t, briefly+" -json"))(t)), &rows))
	for _, row := range rows {
		name := row["name"].(string)
		_, allocs := row["allocs_per_frame"].(float64)
		_, latency := row["latency_p99_us"].(float64)
		names = append(names, name)
		wantLatency := slices.Contains([]string{"sample", "stream", "queue", "queue-compute"}, name)
		rightSize := row["width"] == 64.0 && row["height"] == 32.0
		if !rightSize || row["us_per_frame"].(float64) <= 0 || !allocs || latency != wantLatency {
			t.Errorf("a row is %v", row)
		}
	}
	if !slices.Equal(names, strings.Fields("host sample stream stream-8 queue "+Pick("queue-compute", "")+" floor")) {
		t.Errorf("the rows are %q", names)
	}
}

func TestBenchTableWithABaseline(t *testing.T) {
	SkipIfShort(t, "TestBenchJSON")
	Use(t)
	baseline := filepath.Join(t.TempDir(), "baseline")
	script := "#!/bin/sh\n" + `echo '[{"name": "queue", "us_per_frame": '$1$2$3$4'}]'`
	OK(t, os.WriteFile(baseline, []byte(script), 0o755))
	table := Must(vkcuda(t, briefly+" -baseline "+baseline))(t)
	if !regexp.MustCompile(`(?m)^ +64x32 +queue +[\d.]+ +[\d.]+x .* 6432210\.0 +0\.00\d$`).MatchString(table) {
		t.Errorf("the table is\n%s", table)
	}
	Fails(t, Err(vkcuda(t, briefly+" -baseline absent")), nil, "-baseline absent")
}

func TestBenchNoticesWrongPixels(t *testing.T) {
	SkipIfShort(t, "TestBenchJSON")
	Spy(t).Override("cuLaunchKernel", func(intercept.Args, intercept.Func) uintptr { return 0 })
	Fails(t, Err(vkcuda(t, briefly)), nil, "host", "texel")
}

func TestBenchVideo(t *testing.T) {
	spy := Spy(t)
	clip := writeFile(t, "clip.h264", testvideo.Stream(64, 48, 0, 7))
	table := Must(vkcuda(t, briefly+" -video "+clip))(t)
	videoRow := regexp.MustCompile(`(?m)^ +64x48 +(decode|video|tensor|file)-[18] +[\d.]+ +\d+ +[\d.]+%$`)
	if rows := videoRow.FindAllString(table, -1); len(rows) != 6 {
		t.Errorf("the table is\n%s", table)
	}
	Fails(t, Err(vkcuda(t, briefly+" -video absent.mp4")), os.ErrNotExist, "-video")
	if Real() && testing.Short() {
		return // The rest would make another 18 hardware decoders, only to test the benchmark's own check.
	}
	// The kernels stop after those that make the frame to compare with.
	var launches atomic.Int32
	spy.Override("cuLaunchKernel", func(a intercept.Args, next intercept.Func) uintptr {
		count := launches.Add(1)
		if count > 10 {
			return 0
		}
		return next(a)
	})
	dev := Must(interop.Open(interop.Options{}))(t)
	defer dev.Close()
	_, err := bench.RunVideo(t.Context(), dev, Must(bench.ReadClip(clip, 10))(t), bench.Plan{Rounds: 1, Frames: 10})
	Fails(t, err, nil, "video-1", "wrong texel")
}

func TestWrongUsage(t *testing.T) {
	for args, word := range map[string]string{
		"":                   "usage",
		"bunch":              `"bunch"`,
		"bench -size 6x4":    "multiple of 4",
		"bench -size 8192x4": "4096",
		"bench -frames 0":    "whole number",
		"bench 4k":           `"4k"`,
		"decode":             "FILE -o OUT",
		"decode a.mp4":       "FILE -o OUT",
		"decode a b -o c":    "FILE -o OUT",
	} {
		output, err := vkcuda(t, args)
		Fails(t, err, errUsage)
		if !strings.Contains(output, word) {
			t.Errorf("%q printed %q", args, output)
		}
	}
	defer cuapi.Library.Substitute(func() (ffi.Resolver, error) { return ffi.Open("libcuda-absent.so.1") })()
	Fails(t, run(t.Context(), []string{"bench"}, io.Discard, io.Discard), interop.ErrNoDriver)
}
