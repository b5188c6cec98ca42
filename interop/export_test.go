package interop

import "github.com/vkcuda/vkcuda/vk"

// StartTimelinesAt sets the first value of the hand-overs made from now on.
func (d *Device) StartTimelinesAt(value uint64) { d.firstValue = value }

// TexelBytes lists every format that can be shared.
func TexelBytes() map[vk.Format]int {
	sizes := map[vk.Format]int{}
	for format, texel := range texelFormats {
		sizes[format] = texel.bytes
	}
	return sizes
}
