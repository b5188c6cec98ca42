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

// problemOf returns the finding that an error carries. If there is none, the error itself is the cause.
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
	r := examine(ctx)
	var err error
	if *asJSON {
		err = printJSON(out, r)
	} else {
		err = r.print(out)
	}
	if err != nil || r.Works {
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

// examine lists the devices and tries each pair. It leaves it to interop.Open to say what is wrong, so that
// the error in a user's program says the same.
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
	pairIndex := func(uuid [16]byte) int {
		return slices.IndexFunc(pairs, func(gpu interop.GPU) bool { return gpu.CUDA.UUID == uuid })
	}
	for _, p := range physical {
		r.Vulkan = append(r.Vulkan, device{
			Name:    p.Name,
			UUID:    fmt.Sprintf("%x", p.UUID),
			Version: "Vulkan " + p.APIVersion.String(),
			Driver:  p.Driver,
			Paired:  pairIndex(p.UUID) >= 0,
		})
	}
	cuda, _ := cu.Devices()
	for _, d := range cuda {
		found := device{
			Name:    d.Name,
			UUID:    fmt.Sprintf("%x", d.UUID),
			Version: fmt.Sprintf("compute %d.%d", d.ComputeMajor, d.ComputeMinor),
			Driver:  "CUDA " + cudaVersion(d.DriverVersion),
			Paired:  pairIndex(d.UUID) >= 0,
		}
		if found.Paired {
			found.Features = tryFeatures(ctx, d.UUID)
		}
		if pairIndex(d.UUID) == 0 { // interop.Open chooses the first pair.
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
	list := func(api string, devices []device) {
		line("%s devices", api)
		if len(devices) == 0 {
			line("  none")
		}
		for _, d := range devices {
			pairing := "not paired"
			if d.Paired {
				pairing = "paired"
			}
			line("  %s\t%s\t%s\t%s\t%s", d.Name, d.Version, d.Driver, d.UUID, pairing)
		}
	}
	list("CUDA", r.CUDA)
	list("Vulkan", r.Vulkan)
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
		line("\nSharing does not work on %s.", r.Platform)
		line("  cause: %s\n  fix:   %s\n  error: %s", r.Problem.Cause, r.Problem.Fix, r.Problem.Detail)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	_, err := io.WriteString(out, text.String())
	return err
}
