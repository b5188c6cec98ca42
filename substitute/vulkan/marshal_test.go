package vulkan

import (
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"unsafe"
)

// peek reads a T at an address, as C would.
//
//go:nocheckptr
//go:noinline
func peek[T any](address uintptr) T { return *(*T)(unsafe.Add(nil, address)) }

func TestNestedStructsReachC(t *testing.T) {
	var m marshaller
	defer m.pinner.Unpin()
	info := m.word(reflect.ValueOf(&DeviceCreateInfo{
		QueueCreateInfoCount: 2,
		PQueueCreateInfos: []DeviceQueueCreateInfo{
			{QueueFamilyIndex: 3}, {QueueFamilyIndex: 5, PQueuePriorities: []float32{0.25, 0.5}},
		},
		PpEnabledLayerNames:     []string{},
		PpEnabledExtensionNames: []string{"ab\x00", strings.Clone("cd\x00")},
	}))
	runtime.GC()

	// The offsets are those of VkDeviceCreateInfo and VkDeviceQueueCreateInfo.
	secondQueue := peek[uintptr](info+24) + 40
	secondExtension := peek[uintptr](peek[uintptr](info+56) + 8)
	for name, value := range map[string]struct{ got, want any }{
		"pNext":                   {peek[uintptr](info + 8), uintptr(0)},
		"queueCreateInfoCount":    {peek[uint32](info + 20), uint32(2)},
		"queueFamilyIndex":        {peek[uint32](secondQueue + 20), uint32(5)},
		"pQueuePriorities":        {peek[[2]float32](peek[uintptr](secondQueue + 32)), [2]float32{0.25, 0.5}},
		"ppEnabledLayerNames":     {peek[uintptr](info + 40), uintptr(0)},
		"ppEnabledExtensionNames": {peek[[3]byte](secondExtension), [3]byte{'c', 'd', 0}},
	} {
		if value.got != value.want {
			t.Errorf("%s is %v, want %v", name, value.got, value.want)
		}
	}
}

func TestResultsAreWrittenInPlace(t *testing.T) {
	var m marshaller
	defer m.pinner.Unpin()
	for _, result := range []any{new(Image), new(PhysicalDeviceMemoryProperties), make([]SurfaceFormat, 2)} {
		if v := reflect.ValueOf(result); m.word(v) != v.Pointer() {
			t.Errorf("C would write to a copy of the %T", result)
		}
	}
}

func TestHandlesKeepTheirBits(t *testing.T) {
	var m marshaller
	for _, bits := range []uintptr{0, 1, 0xfa21a40000000003} {
		handle := *(*Image)(unsafe.Pointer(&bits))
		if got := m.word(reflect.ValueOf(handle)); got != bits {
			t.Errorf("%#x became %#x", bits, got)
		}
	}
}

func TestMistakesPanicBeforeTheyReachC(t *testing.T) {
	var m marshaller
	defer m.pinner.Unpin()
	for want, mistake := range map[string]func(){
		"does not end with a NUL":             func() { m.word(reflect.ValueOf("main")) },
		"vkDeviceWaitIdle has not been found": func() { DeviceWaitIdle(nil) },
	} {
		t.Run(want, func(t *testing.T) {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("the panic is %q", got)
				}
			}()
			mistake()
		})
	}
}
