package vk_test

import (
	"fmt"
	"log"

	"github.com/vkcuda/vkcuda/vk"
)

// List the GPUs, and why any of them cannot share its memory.
func Example() {
	instance, err := vk.NewInstance(vk.InstanceDesc{})
	if err != nil {
		log.Fatal(err)
	}
	defer instance.Close()
	devices, _ := instance.PhysicalDevices()
	for _, device := range devices {
		fmt.Println(device.Name, device.CheckSharing())
	}
}

func ExampleHost_CheckSharing() {
	host := vk.Host{APIVersion: vk.Version12, Extensions: vk.SharingExtensions()}
	fmt.Println(host.CheckSharing())
	// Output: vk: Host.TimelineSemaphores is false; enable the timelineSemaphore feature when making the device
}
