// Package formats is the table of the formats that Vulkan and CUDA can both hold.
package formats

import (
	"maps"
	"slices"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/vk"
)

// A Texel is how CUDA sees a Vulkan format.
type Texel struct {
	Channel  cu.Format
	Channels int
	Read     ReadMode
}

// Bytes returns the size of a texel, or of a compressed block.
func (t Texel) Bytes() int {
	return cu.ArrayDesc{Width: 1, Format: t.Channel, Channels: t.Channels}.Bytes()
}

// A ReadMode is what a Vulkan sampler makes of a format, and so what a texture must.
type ReadMode int

// The modes.
const (
	ReadFloat ReadMode = iota
	ReadInteger
	ReadSRGB
	ReadDepth
	// ReadRaw is for a format whose bits CUDA can hold and cannot decode.
	ReadRaw
)

// Texels and Planes are all that can be shared. docs/formats.md is made from them.
var Texels = map[vk.Format]Texel{
	vk.FormatR8Unorm:            {cu.FormatUint8, 1, ReadFloat},
	vk.FormatR8Snorm:            {cu.FormatInt8, 1, ReadFloat},
	vk.FormatR8Uint:             {cu.FormatUint8, 1, ReadInteger},
	vk.FormatR8Sint:             {cu.FormatInt8, 1, ReadInteger},
	vk.FormatR8G8Unorm:          {cu.FormatUint8, 2, ReadFloat},
	vk.FormatR8G8Snorm:          {cu.FormatInt8, 2, ReadFloat},
	vk.FormatR8G8Uint:           {cu.FormatUint8, 2, ReadInteger},
	vk.FormatR8G8Sint:           {cu.FormatInt8, 2, ReadInteger},
	vk.FormatR8G8B8A8Unorm:      {cu.FormatUint8, 4, ReadFloat},
	vk.FormatR8G8B8A8Snorm:      {cu.FormatInt8, 4, ReadFloat},
	vk.FormatR8G8B8A8Uint:       {cu.FormatUint8, 4, ReadInteger},
	vk.FormatR8G8B8A8Sint:       {cu.FormatInt8, 4, ReadInteger},
	vk.FormatR16Unorm:           {cu.FormatUint16, 1, ReadFloat},
	vk.FormatR16Snorm:           {cu.FormatInt16, 1, ReadFloat},
	vk.FormatR16Uint:            {cu.FormatUint16, 1, ReadInteger},
	vk.FormatR16Sint:            {cu.FormatInt16, 1, ReadInteger},
	vk.FormatR16Sfloat:          {cu.FormatFloat16, 1, ReadFloat},
	vk.FormatR16G16Unorm:        {cu.FormatUint16, 2, ReadFloat},
	vk.FormatR16G16Snorm:        {cu.FormatInt16, 2, ReadFloat},
	vk.FormatR16G16Uint:         {cu.FormatUint16, 2, ReadInteger},
	vk.FormatR16G16Sint:         {cu.FormatInt16, 2, ReadInteger},
	vk.FormatR16G16Sfloat:       {cu.FormatFloat16, 2, ReadFloat},
	vk.FormatR16G16B16A16Unorm:  {cu.FormatUint16, 4, ReadFloat},
	vk.FormatR16G16B16A16Snorm:  {cu.FormatInt16, 4, ReadFloat},
	vk.FormatR16G16B16A16Uint:   {cu.FormatUint16, 4, ReadInteger},
	vk.FormatR16G16B16A16Sint:   {cu.FormatInt16, 4, ReadInteger},
	vk.FormatR16G16B16A16Sfloat: {cu.FormatFloat16, 4, ReadFloat},
	vk.FormatR32Uint:            {cu.FormatUint32, 1, ReadInteger},
	vk.FormatR32Sint:            {cu.FormatInt32, 1, ReadInteger},
	vk.FormatR32Sfloat:          {cu.FormatFloat32, 1, ReadFloat},
	vk.FormatR32G32Uint:         {cu.FormatUint32, 2, ReadInteger},
	vk.FormatR32G32Sint:         {cu.FormatInt32, 2, ReadInteger},
	vk.FormatR32G32Sfloat:       {cu.FormatFloat32, 2, ReadFloat},
	vk.FormatR32G32B32A32Uint:   {cu.FormatUint32, 4, ReadInteger},
	vk.FormatR32G32B32A32Sint:   {cu.FormatInt32, 4, ReadInteger},
	vk.FormatR32G32B32A32Sfloat: {cu.FormatFloat32, 4, ReadFloat},
	vk.FormatR8G8B8A8Srgb:       {cu.FormatUint8, 4, ReadSRGB},
	vk.FormatB8G8R8A8Unorm:      {cu.FormatUint8, 4, ReadFloat},
	vk.FormatB8G8R8A8Srgb:       {cu.FormatUint8, 4, ReadSRGB},
	vk.FormatB8G8R8A8Snorm:      {cu.FormatInt8, 4, ReadFloat},
	vk.FormatB8G8R8A8Uint:       {cu.FormatUint8, 4, ReadInteger},
	vk.FormatB8G8R8A8Sint:       {cu.FormatInt8, 4, ReadInteger},
	vk.FormatR8Srgb:             {cu.FormatUint8, 1, ReadSRGB},
	vk.FormatA8B8G8R8Unorm:      {cu.FormatUint8, 4, ReadFloat},
	vk.FormatA8B8G8R8Snorm:      {cu.FormatInt8, 4, ReadFloat},
	vk.FormatA8B8G8R8Uint:       {cu.FormatUint8, 4, ReadInteger},
	vk.FormatA8B8G8R8Sint:       {cu.FormatInt8, 4, ReadInteger},
	vk.FormatA8B8G8R8Srgb:       {cu.FormatUint8, 4, ReadSRGB},
	vk.FormatA2B10G10R10Unorm:   {cu.FormatUnorm1010102, 4, ReadFloat},
	vk.FormatA2R10G10B10Unorm:   {cu.FormatUnorm1010102, 4, ReadFloat},
	vk.FormatA2B10G10R10Uint:    {cu.FormatUint32, 1, ReadRaw},
	vk.FormatB10G11R11Ufloat:    {cu.FormatUint32, 1, ReadRaw},
	vk.FormatE5B9G9R9Ufloat:     {cu.FormatUint32, 1, ReadRaw},
	vk.FormatR5G6B5Unorm:        {cu.FormatUint16, 1, ReadRaw},
	vk.FormatD16Unorm:           {cu.FormatUint16, 1, ReadDepth},
	vk.FormatD32Sfloat:          {cu.FormatFloat32, 1, ReadDepth},
	vk.FormatBC1RGBUnorm:        {cu.FormatBC1, 4, ReadFloat},
	vk.FormatBC1RGBSrgb:         {cu.FormatBC1Srgb, 4, ReadSRGB},
	vk.FormatBC1RGBAUnorm:       {cu.FormatBC1, 4, ReadFloat},
	vk.FormatBC1RGBASrgb:        {cu.FormatBC1Srgb, 4, ReadSRGB},
	vk.FormatBC2Unorm:           {cu.FormatBC2, 4, ReadFloat},
	vk.FormatBC2Srgb:            {cu.FormatBC2Srgb, 4, ReadSRGB},
	vk.FormatBC3Unorm:           {cu.FormatBC3, 4, ReadFloat},
	vk.FormatBC3Srgb:            {cu.FormatBC3Srgb, 4, ReadSRGB},
	vk.FormatBC4Unorm:           {cu.FormatBC4, 1, ReadFloat},
	vk.FormatBC4Snorm:           {cu.FormatBC4Snorm, 1, ReadFloat},
	vk.FormatBC5Unorm:           {cu.FormatBC5, 2, ReadFloat},
	vk.FormatBC5Snorm:           {cu.FormatBC5Snorm, 2, ReadFloat},
	vk.FormatBC6HUfloat:         {cu.FormatBC6H, 3, ReadFloat},
	vk.FormatBC6HSfloat:         {cu.FormatBC6HSfloat, 3, ReadFloat},
	vk.FormatBC7Unorm:           {cu.FormatBC7, 4, ReadFloat},
	vk.FormatBC7Srgb:            {cu.FormatBC7Srgb, 4, ReadSRGB},
}

// BlueFirst lists the formats whose channels a Vulkan sampler reorders, and a CUDA texture does not.
var BlueFirst = map[vk.Format]bool{
	vk.FormatB8G8R8A8Unorm:    true,
	vk.FormatB8G8R8A8Srgb:     true,
	vk.FormatB8G8R8A8Snorm:    true,
	vk.FormatB8G8R8A8Uint:     true,
	vk.FormatB8G8R8A8Sint:     true,
	vk.FormatA2R10G10B10Unorm: true,
}

// Planes gives the formats of the planes, where there are several.
var Planes = map[vk.Format][]vk.Format{
	vk.FormatNV12: {vk.FormatR8Unorm, vk.FormatR8G8Unorm},
	vk.FormatP010: {vk.FormatR16Unorm, vk.FormatR16G16Unorm},
	vk.FormatP016: {vk.FormatR16Unorm, vk.FormatR16G16Unorm},
}

const (
	threeChannels = "CUDA has no arrays of three channels"
	depth24       = "CUDA has no 24-bit depth"
	stencil       = "CUDA has no stencil"
)

var refusedFormats = map[vk.Format]struct {
	reason  string
	instead vk.Format
}{
	vk.FormatR8G8B8Unorm:     {threeChannels, vk.FormatR8G8B8A8Unorm},
	vk.FormatR8G8B8Srgb:      {threeChannels, vk.FormatR8G8B8A8Srgb},
	vk.FormatB8G8R8Unorm:     {threeChannels, vk.FormatB8G8R8A8Unorm},
	vk.FormatR16G16B16Sfloat: {threeChannels, vk.FormatR16G16B16A16Sfloat},
	vk.FormatR32G32B32Sfloat: {threeChannels, vk.FormatR32G32B32A32Sfloat},
	vk.FormatX8D24Unorm:      {depth24, vk.FormatD32Sfloat},
	vk.FormatD16UnormS8Uint:  {stencil, vk.FormatD16Unorm},
	vk.FormatD24UnormS8Uint:  {stencil, vk.FormatD32Sfloat},
	vk.FormatD32SfloatS8Uint: {stencil, vk.FormatD32Sfloat},
	vk.FormatS8Uint:          {stencil, vk.FormatR8Uint},
}

// TexelOf looks up a format of one plane. If the table lacks it, the error names the field and says why.
func TexelOf(field string, format vk.Format) (Texel, error) {
	if texel, ok := Texels[format]; ok {
		return texel, nil
	}
	if refused, ok := refusedFormats[format]; ok {
		return Texel{}, errs.New(errs.ErrNotSupported,
			"%s is %v, but %s; use %v", field, format, refused.reason, refused.instead)
	}
	return Texel{}, errs.New(errs.ErrNotSupported,
		"%s is %v, which CUDA has no equal of; docs/formats.md lists the formats that it has", field, format)
}

// All lists every format that can be shared, in Vulkan's order.
func All() []vk.Format {
	all := slices.Collect(maps.Keys(Texels))
	all = slices.AppendSeq(all, maps.Keys(Planes))
	slices.Sort(all)
	return all
}

// Refused lists the formats that are refused by name.
func Refused() []vk.Format { return slices.Sorted(maps.Keys(refusedFormats)) }
