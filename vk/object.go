package vk

import (
	"errors"
	"os"
	"strings"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/fd"
	"github.com/vkcuda/vkcuda/internal/base/life"
	"github.com/vkcuda/vkcuda/internal/binding/ffi"
	"github.com/vkcuda/vkcuda/internal/binding/vkapi"
)

// object is what everything made from a device has.
type object struct {
	dev    *Device
	life   *life.Node
	handle uintptr
}

// Close destroys the object, which the GPU must have finished with.
func (o *object) Close() error { return o.life.Close() }

// A constructor makes a Vulkan object and stores its handle.
type constructor func(handle *uintptr) ffi.Status

// A destructor has the shape of vkDestroyImage.
type destructor func(device, handle uintptr, allocator *vkapi.VkAllocationCallbacks)

// start makes the object's handle with create and completes it with finish, which may be nil.
// If either fails, nothing is left.
func (o *object) start(d *Device, kind string, create constructor, destroy destructor, finish func() error) error {
	if err := d.life.Enter(); err != nil {
		return err
	}
	defer d.life.Leave()
	if err := check(create(&o.handle)); err != nil {
		return err
	}
	o.dev = d
	o.life = life.New(d.life, "vk: "+kind, func() error {
		destroy(d.handle, o.handle, nil)
		return nil
	})
	if finish != nil {
		if err := finish(); err != nil {
			return errors.Join(err, o.Close())
		}
	}
	return nil
}

// setLabel names the object for debuggers, if the instance has the extension for that.
func (o *object) setLabel(kind uint32, label string) error {
	if label == "" {
		return nil
	}
	status := o.dev.debugAPI.VkSetDebugUtilsObjectNameEXT(o.dev.handle, &vkapi.VkDebugUtilsObjectNameInfoEXT{
		SType:        vkapi.VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT,
		ObjectType:   kind,
		ObjectHandle: uint64(o.handle),
		PObjectName:  ffi.CString(strings.ToValidUTF8(label, "?")),
	})
	if status.Code == ffi.Missing {
		return nil
	}
	return check(status)
}

// export wraps the descriptor that get returns.
func (o *object) export(name string, get func(fd *int32) ffi.Status) (*os.File, error) {
	if err := o.life.Enter(); err != nil {
		return nil, err
	}
	defer o.life.Leave()
	return o.dev.export(name, get)
}

func (d *Device) export(name string, get func(fd *int32) ffi.Status) (*os.File, error) {
	if err := d.life.Enter(); err != nil {
		return nil, err
	}
	defer d.life.Leave()
	var descriptor int32
	if err := check(get(&descriptor)); err != nil {
		return nil, err
	}
	return fd.Own(int(descriptor), name), nil
}

// borrow wraps a handle that the caller owns, and that closing the object leaves alone.
func (o *object) borrow(d *Device, kind string, handle uintptr) error {
	if handle == 0 {
		return errs.Invalid("vk: the %s to borrow is null", kind)
	}
	adopt := func(own *uintptr) ffi.Status {
		*own = handle
		return ffi.Status{}
	}
	leaveAlone := func(uintptr, uintptr, *vkapi.VkAllocationCallbacks) {}
	return o.start(d, kind, adopt, leaveAlone, nil)
}
