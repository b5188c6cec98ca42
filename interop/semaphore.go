package interop

import (
	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/vk"
)

// SemaphoreSource is a semaphore that was made to be exported as an opaque FD.
type SemaphoreSource struct {
	Semaphore vk.SemaphoreHandle
	// Binary says that it is not a timeline.
	Binary bool
}

// ImportSemaphore gives CUDA one of the caller's semaphores, to wait for and signal in a stream.
// Turns need none: this is for ordering other work, or for doing without turns. The caller closes
// the result, or the device does.
func (d *Device) ImportSemaphore(src SemaphoreSource) (*cu.Semaphore, error) {
	if err := d.enter(); err != nil {
		return nil, err
	}
	defer d.life.Leave()
	semaphore, err := d.importSemaphore(src)
	return semaphore, d.observe(err)
}

func (d *Device) importSemaphore(src SemaphoreSource) (*cu.Semaphore, error) {
	file, err := innerVK.ExportSemaphore(d.vulkan, src.Semaphore)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return d.cuda.ImportSemaphore(cu.ExternalSemaphoreDesc{File: file, Binary: src.Binary})
}
