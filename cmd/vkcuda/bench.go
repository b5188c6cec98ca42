package main

import (
	"context"
	"encoding/json"
	"fmt"
	"image"
	"io"
	"os/exec"
	"strconv"
	"strings"

	"github.com/vkcuda/vkcuda/cmd/vkcuda/internal/bench"
	"github.com/vkcuda/vkcuda/interop"
)

type benchOptions struct {
	sizes           []image.Point
	rounds, frames  int
	baseline, video string
	json            bool
}

// maxSide is the most that the test pattern can count, as it has 12 bits for x and for y.
const maxSide = 4096

func parseBench(args []string, diagnostics io.Writer) (benchOptions, error) {
	opts := benchOptions{rounds: 9, frames: 300}
	flags := newFlags("usage: vkcuda bench [FLAG...]", diagnostics)
	flags.BoolVar(&opts.json, "json", false, "print JSON, not a table")
	flags.StringVar(&opts.baseline, "baseline", "", "also run this `program`, built from bench/baseline.c, and compare")
	flags.StringVar(&opts.video, "video", "", "also measure decoding this `file`, alone and into Vulkan")
	const sizeUsage = "a size to measure, as `WxH`; may be repeated (default 1920x1080 and 3840x2160)"
	flags.Func("size", sizeUsage, func(text string) error {
		across, down, _ := strings.Cut(strings.ToLower(text), "x")
		width, widthErr := strconv.Atoi(across)
		height, heightErr := strconv.Atoi(down)
		inRange := min(width, height) >= 1 && max(width, height) <= maxSide
		if widthErr != nil || heightErr != nil || !inRange || width%4 != 0 {
			return fmt.Errorf("want WxH, each from 1 to %d, with a width that is a multiple of 4", maxSide)
		}
		opts.sizes = append(opts.sizes, image.Pt(width, height))
		return nil
	})
	flags.Func("rounds", "take the median of `N` rounds (default 9)", count(&opts.rounds, 1000))
	flags.Func("frames", "`N` frames a round (default 300)", count(&opts.frames, 100_000))
	if err := parseFlags(flags, args); err != nil {
		return opts, err
	}
	if opts.sizes == nil {
		opts.sizes = []image.Point{{1920, 1080}, {3840, 2160}}
	}
	return opts, nil
}

// count returns the parser of a flag that takes a number from 1 to limit.
func count(target *int, limit int) func(string) error {
	return func(text string) (err error) {
		*target, err = strconv.Atoi(text)
		if err != nil || *target < 1 || *target > limit {
			return fmt.Errorf("want a whole number from 1 to %d", limit)
		}
		return nil
	}
}

func runBench(ctx context.Context, args []string, out, diagnostics io.Writer) error {
	opts, err := parseBench(args, diagnostics)
	if err != nil {
		return err
	}
	var clip bench.Clip
	if opts.video != "" {
		if clip, err = bench.ReadClip(opts.video, opts.frames); err != nil {
			return fmt.Errorf("-video %s: %w", opts.video, err)
		}
	}
	dev, err := interop.Open(interop.Options{})
	if err != nil {
		return err
	}
	defer dev.Close()
	if err := dev.Vulkan().Host().CheckQueueRoute(); err != nil {
		_, _ = fmt.Fprintln(diagnostics, "leaving out the queue route:", err)
	}
	devices := bench.Devices{Graphics: dev}
	if physical := dev.Vulkan().Physical(); physical.ComputeFamily >= 0 {
		if devices.Compute, err = interop.Open(interop.Options{UUID: physical.UUID, ComputeOnly: true}); err != nil {
			return err
		}
		defer devices.Compute.Close()
	}
	var results []bench.Result
	for _, size := range opts.sizes {
		plan := bench.Plan{Width: size.X, Height: size.Y, Rounds: opts.rounds, Frames: opts.frames}
		more, err := bench.Run(ctx, devices, plan)
		if err == nil && opts.baseline != "" {
			err = addBaseline(ctx, opts.baseline, dev.CUDA().Device().UUID, plan, more, diagnostics)
		}
		if err != nil {
			return err
		}
		results = append(results, more...)
	}
	if opts.video != "" {
		more, err := bench.RunVideo(ctx, dev, clip, bench.Plan{Rounds: opts.rounds, Frames: opts.frames})
		if err != nil {
			return fmt.Errorf("-video %s: %w", opts.video, err)
		}
		results = append(results, more...)
	}
	if opts.json {
		return printJSON(out, results)
	}
	return printTable(out, dev.Vulkan().Physical().Name, results, opts.baseline != "")
}

// addBaseline runs the C program on the same GPU, and notes its times in results.
func addBaseline(
	ctx context.Context, program string, gpu [16]byte, plan bench.Plan, results []bench.Result, diagnostics io.Writer,
) error {
	args := fmt.Sprintf("%d %d %d %d %x", plan.Width, plan.Height, plan.Rounds, plan.Frames, gpu)
	command := exec.CommandContext(ctx, program, strings.Fields(args)...)
	command.Stderr = diagnostics
	output, err := command.Output()
	var inC []bench.Result
	if err == nil {
		err = json.Unmarshal(output, &inC)
	}
	if err != nil {
		return fmt.Errorf("-baseline %s: %w", program, err)
	}
	for i := range results {
		for _, twin := range inC {
			if twin.Name == results[i].Name {
				results[i].InC = twin.PerFrame
			}
		}
	}
	return nil
}
