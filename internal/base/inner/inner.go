// Package inner lets package interop call the parts of cu and vk that no user needs, and that are
// therefore not exported. It also holds the types that those calls take and return.
//
// Packages cu and vk each gather such calls as the methods of an empty, unexported type, and embed
// an [Offer] of that type in one of their exported types. [Take] infers the type from there, so the
// compiler checks every call.
package inner

import (
	"errors"

	"github.com/vkcuda/vkcuda/internal/binding/vkapi"
)

// An Offer makes the methods of Calls reachable through the type that embeds it. It takes no space,
// and adds nothing that a user can see if it is embedded under an unexported alias.
type Offer[Calls any] struct{}

func (Offer[Calls]) offers(Calls) {}

// Take returns the calls that the type of its argument offers. The argument may be a nil pointer.
func Take[Calls any](interface{ offers(Calls) }) Calls {
	var calls Calls
	return calls
}

// ErrStopped is the result of a wait whose stop channel was closed. It never reaches a user.
var ErrStopped = errors.New("the wait was stopped")

// The usages that package vk has names for. An engine's own resources may have others.
const (
	KnownBufferUsage = vkapi.VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT<<1 - 1 | vkapi.VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT
	KnownImageUsage  = vkapi.VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT<<1 - 1 | vkapi.VK_IMAGE_USAGE_INPUT_ATTACHMENT_BIT
)

// Requirements say what a buffer or an image needs of its memory.
type Requirements struct {
	Size, Alignment int
	// TypeBits has a bit for each memory type that will do.
	TypeBits uint32
	// Dedicated says that it needs an allocation to itself.
	Dedicated bool
}

// A Plane is a part of an image's memory, in bytes from where the image is bound.
type Plane struct {
	Offset, Size int
	// Pitch is the distance between the rows of a linear image, and otherwise 0.
	Pitch int
}
