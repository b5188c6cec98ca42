package vk_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/vkcuda/vkcuda/internal/base/inner"
	"github.com/vkcuda/vkcuda/vk"
)

func TestLayoutsAndUsagesHaveNames(t *testing.T) {
	for value, want := range map[fmt.Stringer]string{
		vk.LayoutUndefined:      "Undefined",
		vk.LayoutShaderReadOnly: "ShaderReadOnly",
		vk.Layout(99):           "VkImageLayout 99",
		vk.ImageUsage(0):        "0",
		vk.ImageUsageSampled | vk.ImageUsageStorage: "Sampled|Storage",
		vk.ImageUsageTransferSrc | 0x440:            "TransferSrc|0x440",
		vk.BufferUsageIndex | vk.BufferUsageAddress: "Index|Address",
		vk.BufferUsage(1 << 20):                     "0x100000",
	} {
		if got := value.String(); got != want {
			t.Errorf("a %T is called %q, want %q", value, got, want)
		}
	}
	for _, all := range []fmt.Stringer{vk.BufferUsage(inner.KnownBufferUsage), vk.ImageUsage(inner.KnownImageUsage)} {
		if strings.Contains(all.String(), "0x") {
			t.Errorf("a %T that is accepted has no name: %v", all, all)
		}
	}
}
