package cu

import (
	"errors"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/binding/cuapi"
	"github.com/vkcuda/vkcuda/internal/binding/ffi"
)

// explainInit returns the error for a failure of cuInit, which matches ErrNoDriver and wraps advice. It returns nil
// if the driver works and merely sees no GPU.
func explainInit(status ffi.Status) error {
	err := check(status)
	switch {
	case errors.As(err, new(errs.Finding)): // The process is short of descriptors, which cuInit has no code for.
		return errs.New(ErrNoDriver, "%w", err)
	case status.Code == cuapi.CUDA_ERROR_NO_DEVICE:
		return nil
	}
	cause, fix := initAdvice(status.Code)
	return errs.New(ErrNoDriver, "%w: %w", err, errs.Finding{Cause: cause, Fix: fix})
}

// initAdvice returns the likely cause of one of cuInit's results, and the remedy.
func initAdvice(code int32) (cause, fix string) {
	switch code {
	case cuapi.CUDA_ERROR_STUB_LIBRARY:
		return "the toolkit's stub libcuda was loaded in place of the driver",
			"take its folder off the library path, LD_LIBRARY_PATH"
	case cuapi.CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
		return "libcuda and the kernel module differ in version",
			"reboot, as after any update of the driver"
	case cuapi.CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
		return "a forward-compatibility libcuda was loaded, as in a container whose CUDA is newer than the driver, " +
				"and this GPU cannot use one",
			"remove the cuda-compat package or take its folder off the library path, or update the host's driver"
	case cuapi.CUDA_ERROR_SYSTEM_NOT_READY:
		return "a service that the GPUs need is not running, which on a machine with NVSwitch is the fabric manager",
			"start nvidia-fabricmanager, in the same version as the driver"
	case cuapi.CUDA_ERROR_UNKNOWN:
		return "the module nvidia_uvm is missing or stuck, as it can be after a suspend",
			"end the programs that use CUDA and run rmmod nvidia_uvm and modprobe nvidia_uvm, or reboot"
	case cuapi.CUDA_ERROR_INVALID_DEVICE:
		return "the list of visible GPUs is not valid, or one of them has failed",
			"check that CUDA_VISIBLE_DEVICES names no GPU twice, and see what nvidia-smi says"
	case cuapi.CUDA_ERROR_OUT_OF_MEMORY:
		return "the driver cannot reserve the memory or the addresses that it needs",
			"free some memory, and lift any limit on the address space (ulimit -v)"
	case cuapi.CUDA_ERROR_OPERATING_SYSTEM:
		return "the operating system refused one of the driver's calls",
			"check that the process's sandbox lets it use /dev/nvidia*, /proc and sockets"
	case cuapi.CUDA_ERROR_DEVICE_UNAVAILABLE:
		return "the GPU is reserved for another process, or is closed to compute",
			"see its processes and its compute mode in nvidia-smi"
	case cuapi.CUDA_ERROR_MPS_CONNECTION_FAILED:
		return "the Multi-Process Service does not answer",
			"restart nvidia-cuda-mps-control, or check CUDA_MPS_PIPE_DIRECTORY"
	case ffi.Missing:
		return "the libcuda that was loaded is not NVIDIA's driver",
			"take its folder off the library path, LD_LIBRARY_PATH"
	}
	return "the NVIDIA driver does not start", "see what nvidia-smi says, and that the module nvidia_uvm is loaded"
}
