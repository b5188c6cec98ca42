package pt2

import (
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sys/cpu"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/gpucode"
)

// A Target is the machine that a model was compiled for.
type Target struct {
	Device     string `json:"AOTI_DEVICE_KEY"`
	Capability string `json:"AOTI_COMPUTE_CAPABILITY"`
	System     string `json:"AOTI_PLATFORM"`
	Processor  string `json:"AOTI_MACHINE"`
	Vectors    string `json:"AOTI_CPU_ISA"`
}

// processors has Python's name for each of Go's.
var processors = map[string]string{"amd64": "x86_64", "arm64": "aarch64"}

// Check returns the reason why the model cannot run on a GPU of this machine, or nil.
func (t Target) Check(gpu cu.Device) error {
	capability, err := strconv.Atoi(t.Capability)
	if err != nil {
		return errs.New(errs.ErrNotSupported,
			"it does not say which GPU it is for; export it with PyTorch 2.10 or later")
	}
	// Even within one generation, a kernel may have been tuned for more shared memory than another GPU has.
	if arch := gpucode.ArchOf(gpu.ComputeMajor, gpu.ComputeMinor); gpucode.Arch(capability) != arch {
		return errs.New(errs.ErrNotSupported, "it was compiled for %v, but %s is %v; export it again on this GPU",
			gpucode.Arch(capability), gpu.Name, arch)
	}
	if t.System != runtime.GOOS || t.Processor != processors[runtime.GOARCH] {
		return errs.New(errs.ErrNotSupported, "it was compiled for %s on %s; export it again on this machine",
			t.System, t.Processor)
	}
	// PyTorch compiles with -march=native, and an unknown instruction would end the process.
	if strings.Contains(t.Vectors, "AVX512") && !cpu.X86.HasAVX512F ||
		strings.Contains(t.Vectors, "AVX2") && !cpu.X86.HasAVX2 {
		return errs.New(errs.ErrNotSupported,
			"it was compiled for a processor with %s, which this one lacks; export it again on this machine", t.Vectors)
	}
	return nil
}
