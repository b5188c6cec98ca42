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
	KnownBufferUsage = vkapi.VK_BUFFER_USAGE_TRANSFER_SRC_BIT | vkapi.VK_BUFFER_USAGE_TRANSFER_DST_BIT |
		vkapi.VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT | vkapi.VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT |
		vkapi.VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | vkapi.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
		vkapi.VK_BUFFER_USAGE_INDEX_BUFFER_BIT | vkapi.VK_BUFFER_USAGE_VERTEX_BUFFER_BIT |
		vkapi.VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT | vkapi.VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT

	KnownImageUsage = vkapi.VK_IMAGE_USAGE_TRANSFER_SRC_BIT | vkapi.VK_IMAGE_USAGE_TRANSFER_DST_BIT |
		vkapi.VK_IMAGE_USAGE_SAMPLED_BIT | vkapi.VK_IMAGE_USAGE_STORAGE_BIT |
		vkapi.VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | vkapi.VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT |
		vkapi.VK_IMAGE_USAGE_INPUT_ATTACHMENT_BIT
)
