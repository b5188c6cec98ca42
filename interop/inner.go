package interop

import (
	"context"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/inner"
	"github.com/vkcuda/vkcuda/vk"
)

// innerCU and innerVK have the unexported calls of packages cu and vk, which each lists in its own inner.go.
var (
	innerCU = inner.Take((*cu.Context)(nil))
	innerVK = inner.Take((*vk.Device)(nil))
)

// offer is embedded in Device, where inner.Take finds it.
type offer = inner.Offer[forModule]

// The linter cannot see that other packages use the offer.
var _ = Device{offer: offer{}}

// forModule has the calls that only this module's own packages may make.
type forModule struct{}

// CheckReadable returns the reason why Vulkan cannot copy from an image, or nil.
func (forModule) CheckReadable(img *Image) error {
	if img.unreadable {
		return img.errUnreadable()
	}
	return nil
}

// Ended returns a context that ends when the device fails or is closed, with that as its cause.
func (forModule) Ended(d *Device) context.Context { return d.ended }

// CloseAfterTurn is [Ring.Close], except that an open Vulkan turn can still be submitted.
func (forModule) CloseAfterTurn(r *Ring) error { return r.ex.closeAfterVulkanTurn() }

// PointerInto returns a place in an allocation of CUDA's own. It is the nil Pointer if start is 0.
func (forModule) PointerInto(start cu.DevicePtr, offset, size int) Pointer {
	if start == 0 {
		return Pointer{}
	}
	return Pointer{start: start, offset: offset, size: size}
}

// DoWith is [CUDATurn.Do] for work that uses what some pointers point into. It checks those resources and keeps them
// alive, as a launch does.
func (forModule) DoWith(t CUDATurn, uses []Pointer, f func(*cu.Stream) error) error {
	// The error of f is kept apart, as it says nothing about the health of this device.
	var callersError error
	err := t.destination().withArguments(func(a *arguments) error {
		if t.stream == nil {
			return errNoStream
		}
		for _, p := range uses {
			if _, err := a.bindPointer(p); err != nil {
				return errs.Invalid("interop: %w", err)
			}
		}
		return a.dev.cuda.Do(func() error {
			callersError = f(t.stream.cuda)
			return nil
		})
	})
	if err != nil {
		return err
	}
	return callersError
}
