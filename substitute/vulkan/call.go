package vulkan

/*
#include <stdint.h>

typedef uintptr_t word;

// Every command in this package takes at most eight integers or pointers, and ignores any more.
static word call(word function, word *a) {
	return ((word (*)(word, word, word, word, word, word, word, word))function)(
		a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7]);
}
*/
import "C"

import (
	"errors"
	"fmt"
	"reflect"
	"sync"
	"unsafe"
)

var (
	// addressesLock guards getInstanceProcAddr and addresses.
	addressesLock       sync.RWMutex
	getInstanceProcAddr uintptr
	// addresses has the address of each command that has been looked up, by its C name.
	addresses = map[string]uintptr{}
)

// SetGetInstanceProcAddr sets the vkGetInstanceProcAddr through which Init and InitInstance find commands.
func SetGetInstanceProcAddr(function unsafe.Pointer) {
	addressesLock.Lock()
	defer addressesLock.Unlock()
	getInstanceProcAddr = uintptr(function)
}

// Init finds vkCreateInstance.
func Init() error { return lookUp(nil, []string{"vkCreateInstance"}) }

// InitInstance finds all the other commands, for the whole process. It is no error if the instance
// lacks an extension's command, but calling that command panics.
func InitInstance(instance Instance) error {
	if instance == nil {
		return errors.New("vulkan: InitInstance was given no instance")
	}
	return lookUp(instance, instanceCommands)
}

func lookUp(instance Instance, names []string) error {
	addressesLock.Lock()
	defer addressesLock.Unlock()
	if getInstanceProcAddr == 0 {
		return errors.New("vulkan: SetGetInstanceProcAddr has not been called")
	}
	for _, name := range names {
		addresses[name] = callAddress(getInstanceProcAddr, instance, name+"\x00")
	}
	return nil
}

// call runs the command that has a C name. Its result is meaningless if the command returns nothing.
func call(name string, args ...any) Result {
	addressesLock.RLock()
	address := addresses[name]
	addressesLock.RUnlock()
	if address == 0 {
		panic("vulkan: " + name + " has not been found; it needs Init, InitInstance or an extension")
	}
	return Result(callAddress(address, args...))
}

func callAddress(function uintptr, args ...any) uintptr {
	var m marshaller
	defer m.pinner.Unpin()
	var words [8]C.word
	for i, arg := range args {
		words[i] = C.word(m.word(reflect.ValueOf(arg)))
	}
	return uintptr(C.call(C.word(function), &words[0]))
}

// Error returns nil for Success, and otherwise an error that gives the result's number.
func Error(result Result) error {
	if result == Success {
		return nil
	}
	return fmt.Errorf("vulkan: the call returned VkResult %d", result)
}

// MakeVersion is VK_MAKE_VERSION.
func MakeVersion(major, minor, patch int) uint32 { return uint32(major<<22 | minor<<12 | patch) }

// ClearValue is the union VkClearValue.
type ClearValue struct{ color [4]float32 }

// NewClearValue returns the clear value of a colour with up to four channels.
func NewClearValue(color []float32) ClearValue {
	var value ClearValue
	copy(value.color[:], color)
	return value
}
