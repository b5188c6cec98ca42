package interop

// A binder gives the addresses and handles by which kernels on one route know resources. The resource
// must have been entered.
type binder interface {
	address(Pointer) (uint64, error)
	surface(Surface) (uint64, error)
	texture(Texture) (uint64, error)
	// checkDevicePtr returns the reason why a kernel cannot be given a cu.DevicePtr, or nil.
	checkDevicePtr() error
}

// streamBinder gives CUDA's own addresses and objects.
type streamBinder struct{}

func (streamBinder) address(p Pointer) (uint64, error) { return uint64(p.start.Add(p.offset)), nil }
func (streamBinder) surface(s Surface) (uint64, error) {
	return s.image.surfaces[s.level].Handle(), nil
}
func (streamBinder) texture(t Texture) (uint64, error) { return t.cuda.Handle(), nil }
func (streamBinder) checkDevicePtr() error             { return nil }

// queueBinder gives Vulkan's buffer addresses, and the handles of image views that it makes on first use.
type queueBinder struct{}

func (queueBinder) address(p Pointer) (uint64, error) {
	buffer, isBuffer := p.source.self.(*Buffer)
	switch {
	case !isBuffer:
		return 0, notInQueue("%s has no address, as Vulkan gives images none", p.source.name)
	case buffer.address == 0:
		return 0, notInQueue("%s needs vk.BufferUsageAddress in its Usage", buffer.name)
	}
	return buffer.address + uint64(p.offset), nil
}

func (queueBinder) surface(s Surface) (uint64, error) { return s.image.queueSurface(s.level) }
func (queueBinder) texture(t Texture) (uint64, error) { return t.queue.handle() }
func (queueBinder) checkDevicePtr() error             { return errDevicePtr }

var errDevicePtr = notInQueue("a cu.DevicePtr means nothing; pass a shared Buffer, or put its Address in a struct")
