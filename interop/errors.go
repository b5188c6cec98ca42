package interop

import (
	"errors"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/interop/internal/turns"
)

// Errors to test for with [errors.Is]. Packages cu and vk use the same values, and a driver's
// error also wraps a cu.Result or a vk.Result.
var (
	// ErrClosed means that an object, or its parent, has been closed.
	ErrClosed = errs.ErrClosed
	// ErrInvalid means that an argument is wrong.
	ErrInvalid = errs.ErrInvalid
	// ErrNotSupported means that this platform, driver or GPU lacks a feature.
	ErrNotSupported = errs.ErrNotSupported
	// ErrNoDriver means that the NVIDIA driver or Vulkan is not installed.
	ErrNoDriver = errs.ErrNoDriver
	// ErrOutOfMemory means that an allocation did not fit. The device is still usable.
	ErrOutOfMemory = errs.ErrOutOfMemory
	// ErrDeviceLost means that the Vulkan device has failed. To start again, close the [Device],
	// then open a new one or adopt a new Vulkan device, and make the resources anew.
	ErrDeviceLost = errs.ErrDeviceLost
	// ErrKernelFault means that a kernel crashed. Vulkan's queue is not left waiting for it, but
	// CUDA stays unusable until the process exits.
	ErrKernelFault = errs.ErrKernelFault
)

var (
	// ErrNoDevice means that no GPU is visible to both Vulkan and CUDA.
	ErrNoDevice = errors.New("no GPU is visible to both Vulkan and CUDA")
	// ErrTurn means that a turn was used out of order, such as ended twice.
	ErrTurn = turns.ErrTurn
	// ErrPeerGone means that the process at the other end of a [Handover] has closed it, died, or
	// broken the protocol.
	ErrPeerGone = errors.New("the other process has gone")
	// ErrNoFrame means that a [Latest] ring's producer has not yet finished a frame.
	ErrNoFrame = turns.ErrNoFrame
)
