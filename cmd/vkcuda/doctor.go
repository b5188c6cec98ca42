package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/gpu/diagnose"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/vk"
)

const doctorUsage = `usage: vkcuda doctor [-json]

Lists both APIs' devices and tries each feature. It exits with 0 only if sharing works.`

// A report is what the doctor found. Its JSON is documented in docs/troubleshooting.md.
type report struct {
	Works    bool     `json:"works"`
	Platform string   `json:"platform"`
	CUDA     []device `json:"cuda"`
	Vulkan   []device `json:"vulkan"`
	// Problem is why sharing does not work.
	Problem *problem `json:"problem,omitempty"`
}

type device struct {
	Name    string `json:"name"`
	UUID    string `json:"uuid"`
	Version string `json:"version"`
	Driver  string `json:"driver"`
	Paired  bool   `json:"paired"`
	// Features are listed under a paired CUDA device.
	Features []feature `json:"features,omitempty"`
}

type feature struct {
	Name    string   `json:"name"`
	Works   bool     `json:"works"`
	Problem *problem `json:"problem,omitempty"`
}

type problem struct {
	diagnose.Finding
	Detail string `json:"error"`
}

// problemOf takes the error itself for the cause, unless that carries a finding.
func problemOf(err error, fix string) *problem {
	if err == nil {
		return nil
	}
	p := &problem{diagnose.Finding{Cause: err.Error(), Fix: fix}, err.Error()}
	errors.As(err, &p.Finding)
	return p
}

var errReported = errors.New("failed, as the output says")

func runDoctor(ctx context.Context, args []string, out, diagnostics io.Writer) error {
	flags := newFlags(doctorUsage, diagnostics)
	asJSON := flags.Bool("json", false, "print JSON")
	if err := parseFlags(flags, args); err != nil {
		return err
	}
	r, show := examine(ctx), report.print
	if *asJSON {
		show = func(r report, out io.Writer) error { return printJSON(out, r) }
	}
	if err := show(r, out); err != nil || r.Works {
		return err
	}
	return errReported
}

func printJSON(out io.Writer, value any) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func cudaVersion(number int) string { return fmt.Sprintf("%d.%d", number/1000, number%1000/10) }

// examine leaves it to Open to say what is wrong, so that a program's error says the same.
func examine(ctx context.Context) report {
	r := report{Platform: runtime.GOOS + "/" + runtime.GOARCH, CUDA: []device{}, Vulkan: []device{}}
	var (
		physical []vk.PhysicalDevice
		pairs    []interop.GPU
	)
	if instance, err := vk.NewInstance(vk.InstanceDesc{}); err == nil {
		defer instance.Close()
		physical, _ = instance.PhysicalDevices()
		pairs, _ = interop.GPUs(instance)
	}
	paired := func(uuid [16]byte) int {
		return slices.IndexFunc(pairs, func(gpu interop.GPU) bool { return gpu.CUDA.UUID == uuid })
	}
	for _, p := range physical {
		r.Vulkan = append(r.Vulkan, device{p.Name, fmt.Sprintf("%x", p.UUID), "Vulkan " + p.APIVersion.String(), p.Driver, paired(p.UUID) >= 0, nil})
	}
	cuda, _ := cu.Devices()
	for _, d := range cuda {
		found := device{d.Name, fmt.Sprintf("%x", d.UUID), fmt.Sprintf("compute %d.%d", d.ComputeMajor, d.ComputeMinor), "CUDA " + cudaVersion(d.DriverVersion), paired(d.UUID) >= 0, nil}
		if found.Paired {
			found.Features = tryFeatures(ctx, d.UUID)
		}
		if paired(d.UUID) == 0 { // which is Open's choice
			r.Problem = found.Features[0].Problem
		}
		r.CUDA = append(r.CUDA, found)
	}
	if len(pairs) == 0 {
		r.Problem = tryFeatures(ctx, [16]byte{})[0].Problem
	}
	r.Works = r.Problem == nil
	return r
}

func (r report) print(out io.Writer) error {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	line := func(format string, args ...any) { _, _ = fmt.Fprintf(table, format+"\n", args...) }
	for i, devices := range [][]device{r.CUDA, r.Vulkan} {
		if line("%s devices", [...]string{"CUDA", "Vulkan"}[i]); len(devices) == 0 {
			line("  none")
		}
		for _, d := range devices {
			line("  %s\t%s\t%s\t%s\t%s", d.Name, d.Version, d.Driver, d.UUID, map[bool]string{true: "paired", false: "not paired"}[d.Paired])
		}
	}
	for _, d := range r.CUDA {
		if d.Paired {
			line("\nOn %s, %s", d.Name, d.UUID)
		}
		for _, f := range d.Features {
			if f.Works {
				line("  %s\tworks", f.Name)
			} else {
				line("  %s\tno: %s\n  \tfix: %s", f.Name, f.Problem.Cause, f.Problem.Fix)
			}
		}
	}
	if r.Works {
		line("\nSharing works on %s.", r.Platform)
	} else {
		line("\nSharing does not work on %s.\n  cause: %s\n  fix:   %s\n  error: %s", r.Platform, r.Problem.Cause, r.Problem.Fix, r.Problem.Detail)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	_, err := io.WriteString(out, text.String())
	return err
}
