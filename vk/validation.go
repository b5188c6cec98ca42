package vk

import (
	"context"
	"log/slog"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/life"
	"github.com/vkcuda/vkcuda/internal/binding/ffi"
	"github.com/vkcuda/vkcuda/internal/binding/vkapi"
)

// listeners maps each messenger's user data to its logger.
var listeners sync.Map

// onMessage returns the C callback that all messengers share. A process can make only so many callbacks, and can
// never free one.
var onMessage = sync.OnceValue(func() uintptr { return purego.NewCallback(logMessage) })

// logMessage is a PFN_vkDebugUtilsMessengerCallbackEXT. key is the messenger's user data.
func logMessage(severity, _ uint32, data *vkapi.VkDebugUtilsMessengerCallbackDataEXT, key *byte) uintptr {
	level := slog.LevelWarn
	if severity == vkapi.VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT {
		level = slog.LevelError
	}
	if logger, ok := listeners.Load(key); ok {
		message, id := ffi.GoString(data.PMessage), ffi.GoString(data.PMessageIdName)
		logger.(*slog.Logger).Log(context.Background(), level, message, "id", id)
	}
	return 0
}

// LogValidation sends the validation layer's warnings and errors to logger until the instance
// is closed. The instance needs [InstanceDesc.Validate], or both [ValidationLayer] and
// [DebugUtilsExtension].
func (i *Instance) LogValidation(logger *slog.Logger) error {
	if logger == nil {
		return errs.Invalid("vk: the logger is nil")
	}
	if err := i.life.Enter(); err != nil {
		return err
	}
	defer i.life.Leave()
	api := vkapi.LoadDebugUtils(vkapi.Resolver(i.getProcAddr, i.handle))
	key := new(byte)
	const severities = vkapi.VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
		vkapi.VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT
	var messenger uintptr
	err := check(api.VkCreateDebugUtilsMessengerEXT(i.handle, &vkapi.VkDebugUtilsMessengerCreateInfoEXT{
		SType:           vkapi.VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
		MessageSeverity: severities,
		MessageType:     vkapi.VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
		PfnUserCallback: onMessage(),
		PUserData:       unsafe.Pointer(key),
	}, nil, &messenger))
	if err != nil {
		return err
	}
	listeners.Store(key, logger)
	life.New(i.life, "vk: messenger", func() error {
		api.VkDestroyDebugUtilsMessengerEXT(i.handle, messenger, nil)
		listeners.Delete(key)
		return nil
	})
	return nil
}
