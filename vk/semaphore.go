package vk

import (
	"os"
	"unsafe"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/life"
	"github.com/vkcuda/vkcuda/internal/binding/ffi"
	"github.com/vkcuda/vkcuda/internal/binding/vkapi"
)

// SemaphoreDesc describes a binary semaphore.
type SemaphoreDesc struct{ Exportable bool }

// A Semaphore is a binary VkSemaphore.
type Semaphore struct{ semaphore }

// semaphore is what binary and timeline semaphores have in common.
type semaphore struct {
	object
	exportable bool
}

const semaphoreFD = vkapi.VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT

// NewBinarySemaphore makes a binary semaphore that is not signalled.
func (d *Device) NewBinarySemaphore(desc SemaphoreDesc) (*Semaphore, error) {
	s := new(Semaphore)
	if err := s.create(d, "semaphore", desc.Exportable, nil); err != nil {
		return nil, err
	}
	return s, nil
}

// create makes the semaphore. chain holds further structures for its VkSemaphoreCreateInfo, or is nil.
func (s *semaphore) create(d *Device, kind string, exportable bool, chain unsafe.Pointer) error {
	s.exportable = exportable
	if exportable {
		if err := d.host.CheckSharing(); err != nil {
			return err
		}
		chain = unsafe.Pointer(&vkapi.VkExportSemaphoreCreateInfo{
			SType: vkapi.VK_STRUCTURE_TYPE_EXPORT_SEMAPHORE_CREATE_INFO, PNext: chain, HandleTypes: semaphoreFD,
		})
	}
	info := vkapi.VkSemaphoreCreateInfo{SType: vkapi.VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, PNext: chain}
	create := func(handle *uintptr) ffi.Status { return d.api.VkCreateSemaphore(d.handle, &info, nil, handle) }
	return s.start(d, kind, create, d.api.VkDestroySemaphore, nil)
}

// Handle returns the VkSemaphore.
func (s *semaphore) Handle() SemaphoreHandle { return life.IfOpen(s.life, SemaphoreHandle(s.handle)) }

// Export returns a new opaque FD, which the caller closes.
func (s *semaphore) Export() (*os.File, error) {
	if !s.exportable {
		return nil, errs.Invalid("vk: the semaphore's description did not have Exportable set")
	}
	return s.export(semaphoreFileName, s.dev.semaphoreFD(s.handle))
}

// exportSemaphore returns a new opaque FD, which the caller closes, for a semaphore that the caller
// made with that type of handle in its VkExportSemaphoreCreateInfo.
func (d *Device) exportSemaphore(handle SemaphoreHandle) (*os.File, error) {
	if handle == 0 {
		return nil, errs.Invalid("vk: the semaphore to export is null")
	}
	if err := d.host.CheckSharing(); err != nil {
		return nil, err
	}
	return d.export(semaphoreFileName, d.semaphoreFD(uintptr(handle)))
}

const semaphoreFileName = "Vulkan semaphore"

// semaphoreFD returns the driver call that exports a semaphore.
func (d *Device) semaphoreFD(handle uintptr) func(*int32) ffi.Status {
	return func(fd *int32) ffi.Status {
		info := vkapi.VkSemaphoreGetFdInfoKHR{
			SType: vkapi.VK_STRUCTURE_TYPE_SEMAPHORE_GET_FD_INFO_KHR, Semaphore: handle, HandleType: semaphoreFD,
		}
		return d.exportAPI.VkGetSemaphoreFdKHR(d.handle, &info, fd)
	}
}
