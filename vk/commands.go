package vk

import (
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/life"
	"github.com/vkcuda/vkcuda/internal/binding/ffi"
	"github.com/vkcuda/vkcuda/internal/binding/vkapi"
)

// A CommandBuffer is a primary command buffer that owns its pool, so each can be recorded on a
// goroutine of its own.
type CommandBuffer struct {
	// The object's handle is the VkCommandPool, whose destruction frees the buffer.
	object
	buffer uintptr
	begin  vkapi.VkCommandBufferBeginInfo
}

// NewCommandBuffer makes a command buffer for the device's queue.
func (d *Device) NewCommandBuffer() (*CommandBuffer, error) {
	c := &CommandBuffer{begin: vkapi.VkCommandBufferBeginInfo{
		SType: vkapi.VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
		Flags: vkapi.VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT,
	}}
	createPool := func(pool *uintptr) ffi.Status {
		return d.api.VkCreateCommandPool(d.handle, &vkapi.VkCommandPoolCreateInfo{
			SType: vkapi.VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, QueueFamilyIndex: uint32(d.host.QueueFamily),
		}, nil, pool)
	}
	allocateBuffer := func() error {
		return check(d.api.VkAllocateCommandBuffers(d.handle, &vkapi.VkCommandBufferAllocateInfo{
			SType: vkapi.VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, CommandPool: c.handle, CommandBufferCount: 1,
		}, &c.buffer))
	}
	if err := c.start(d, "command buffer", createPool, d.api.VkDestroyCommandPool, allocateBuffer); err != nil {
		return nil, err
	}
	return c, nil
}

// Handle returns the VkCommandBuffer.
func (c *CommandBuffer) Handle() CommandBufferHandle {
	return life.IfOpen(c.life, CommandBufferHandle(c.buffer))
}

// Begin discards what was recorded, which the GPU must have finished with, and starts a
// recording for one submission.
func (c *CommandBuffer) Begin() error {
	if err := c.life.Enter(); err != nil {
		return err
	}
	defer c.life.Leave()
	if err := check(c.dev.api.VkResetCommandPool(c.dev.handle, c.handle, 0)); err != nil {
		return err
	}
	return check(c.dev.api.VkBeginCommandBuffer(c.buffer, &c.begin))
}

// End finishes the recording.
func (c *CommandBuffer) End() error {
	if err := c.life.Enter(); err != nil {
		return err
	}
	defer c.life.Leave()
	return check(c.dev.api.VkEndCommandBuffer(c.buffer))
}

// record calls f, which records into cmd, with the device alive.
func (d *Device) record(cmd CommandBufferHandle, f func()) error {
	if cmd == 0 {
		return errs.Invalid("vk: the command buffer is null")
	}
	if err := d.life.Enter(); err != nil {
		return err
	}
	defer d.life.Leave()
	f()
	return nil
}
