package vulkango_test

import (
	"log"

	"github.com/vulkan-go/vulkan"

	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/interop/vulkango"
	"github.com/vkcuda/vkcuda/vk"
)

// A renderer makes its device as before, and lends it to package interop.
func ExampleCreateDevice() {
	var (
		instance vulkan.Instance // made for Vulkan 1.2
		physical vulkan.PhysicalDevice
		info     vulkan.DeviceCreateInfo
	)
	device, host, err := vulkango.CreateDevice(instance, vk.Version12, physical, info)
	if err != nil {
		log.Fatal(err)
	}
	defer vulkan.DestroyDevice(device, nil)
	dev, err := interop.Adopt(interop.Host{Vulkan: host})
	if err != nil {
		log.Print(err)
		return
	}
	defer dev.Close()
}
