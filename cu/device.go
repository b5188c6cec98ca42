package cu

import (
	"errors"
	"fmt"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/binding/cuapi"
	"github.com/vkcuda/vkcuda/internal/binding/ffi"
)

// A Device describes a GPU. It is a plain value that owns nothing; get it from [Devices].
type Device struct {
	// Ordinal is the device's number in this process. CUDA_VISIBLE_DEVICES changes it.
	Ordinal int
	Name    string
	// UUID is the same as in Vulkan.
	UUID [16]byte
	// ComputeMajor and ComputeMinor are the compute capability.
	ComputeMajor, ComputeMinor int
	// DriverVersion is the newest CUDA that the driver supports: 12040 for 12.4.
	DriverVersion int

	api    *cuapi.Driver
	handle int32
	limits *limits
}

// Devices lists the GPUs that CUDA sees. The list is empty if the driver works and sees none.
func Devices() ([]Device, error) {
	resolve, err := cuapi.Library.Load()
	if err != nil {
		return nil, errs.New(ErrNoDriver, "cu: cannot load the NVIDIA driver: %w", err)
	}
	api := cuapi.LoadDriver(resolve)
	switch status := api.CuInit(0); status.Code {
	case cuapi.CUDA_SUCCESS:
	case cuapi.CUDA_ERROR_NO_DEVICE:
		return nil, nil
	case cuapi.CUDA_ERROR_STUB_LIBRARY:
		return nil, fmt.Errorf("%w: the toolkit's stub libcuda was loaded; take its folder off the library path", check(status))
	case cuapi.CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
		return nil, fmt.Errorf("%w: libcuda and the kernel module differ in version; reboot after a driver update", check(status))
	default:
		return nil, check(status)
	}
	var count int32
	if err := check(api.CuDeviceGetCount(&count)); err != nil {
		return nil, err
	}
	devices := make([]Device, count)
	for i := range devices {
		devices[i] = Device{Ordinal: i, api: api}
		if err := devices[i].describe(); err != nil {
			return nil, err
		}
	}
	return devices, nil
}

func (d *Device) describe() error {
	if err := check(d.api.CuDeviceGet(&d.handle, int32(d.Ordinal))); err != nil {
		return err
	}
	var (
		name    [256]byte
		uuid    cuapi.CUuuid
		version int32
	)
	err := errors.Join(
		check(d.api.CuDeviceGetName(&name[0], int32(len(name)), d.handle)),
		check(d.api.CuDeviceGetUuid(&uuid, d.handle)),
		check(d.api.CuDriverGetVersion(&version)),
		d.attribute(&d.ComputeMajor, cuapi.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
		d.attribute(&d.ComputeMinor, cuapi.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
		d.askLimits(),
	)
	d.Name, d.UUID, d.DriverVersion = ffi.Text(name[:]), uuid.Bytes, int(version)
	return err
}

func (d *Device) attribute(field *int, attribute uint32) error {
	var value int32
	err := check(d.api.CuDeviceGetAttribute(&value, attribute, d.handle))
	*field = int(value)
	return err
}
