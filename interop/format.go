package interop

import (
	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/errs"
	"github.com/vkcuda/vkcuda/vk"
)

// A texelFormat is how CUDA sees a Vulkan format.
type texelFormat struct {
	channel  cu.Format
	channels int
	read     readMode
}

// bytes returns the size of a texel, or of a compressed block.
func (t texelFormat) bytes() int {
	return cu.ArrayDesc{Width: 1, Format: t.channel, Channels: t.channels}.Bytes()
}

// A readMode is what a Vulkan sampler makes of a format, and so what a texture must.
type readMode int

const (
	readFloat readMode = iota
	readInteger
	readSRGB
	readDepth
	readRaw // CUDA holds the bits and cannot decode them
)

// texelFormats and planeFormats are all that can be shared. docs/formats.md is made from them.
var texelFormats = map[vk.Format]texelFormat{
	vk.FormatR8Unorm:            {cu.FormatUint8, 1, readFloat},
	vk.FormatR8Snorm:            {cu.FormatInt8, 1, readFloat},
	vk.FormatR8Uint:             {cu.FormatUint8, 1, readInteger},
	vk.FormatR8Sint:             {cu.FormatInt8, 1, readInteger},
	vk.FormatR8G8Unorm:          {cu.FormatUint8, 2, readFloat},
	vk.FormatR8G8Snorm:          {cu.FormatInt8, 2, readFloat},
	vk.FormatR8G8Uint:           {cu.FormatUint8, 2, readInteger},
	vk.FormatR8G8Sint:           {cu.FormatInt8, 2, readInteger},
	vk.FormatR8G8B8A8Unorm:      {cu.FormatUint8, 4, readFloat},
	vk.FormatR8G8B8A8Snorm:      {cu.FormatInt8, 4, readFloat},
	vk.FormatR8G8B8A8Uint:       {cu.FormatUint8, 4, readInteger},
	vk.FormatR8G8B8A8Sint:       {cu.FormatInt8, 4, readInteger},
	vk.FormatR16Unorm:           {cu.FormatUint16, 1, readFloat},
	vk.FormatR16Snorm:           {cu.FormatInt16, 1, readFloat},
	vk.FormatR16Uint:            {cu.FormatUint16, 1, readInteger},
	vk.FormatR16Sint:            {cu.FormatInt16, 1, readInteger},
	vk.FormatR16Sfloat:          {cu.FormatFloat16, 1, readFloat},
	vk.FormatR16G16Unorm:        {cu.FormatUint16, 2, readFloat},
	vk.FormatR16G16Snorm:        {cu.FormatInt16, 2, readFloat},
	vk.FormatR16G16Uint:         {cu.FormatUint16, 2, readInteger},
	vk.FormatR16G16Sint:         {cu.FormatInt16, 2, readInteger},
	vk.FormatR16G16Sfloat:       {cu.FormatFloat16, 2, readFloat},
	vk.FormatR16G16B16A16Unorm:  {cu.FormatUint16, 4, readFloat},
	vk.FormatR16G16B16A16Snorm:  {cu.FormatInt16, 4, readFloat},
	vk.FormatR16G16B16A16Uint:   {cu.FormatUint16, 4, readInteger},
	vk.FormatR16G16B16A16Sint:   {cu.FormatInt16, 4, readInteger},
	vk.FormatR16G16B16A16Sfloat: {cu.FormatFloat16, 4, readFloat},
	vk.FormatR32Uint:            {cu.FormatUint32, 1, readInteger},
	vk.FormatR32Sint:            {cu.FormatInt32, 1, readInteger},
	vk.FormatR32Sfloat:          {cu.FormatFloat32, 1, readFloat},
	vk.FormatR32G32Uint:         {cu.FormatUint32, 2, readInteger},
	vk.FormatR32G32Sint:         {cu.FormatInt32, 2, readInteger},
	vk.FormatR32G32Sfloat:       {cu.FormatFloat32, 2, readFloat},
	vk.FormatR32G32B32A32Uint:   {cu.FormatUint32, 4, readInteger},
	vk.FormatR32G32B32A32Sint:   {cu.FormatInt32, 4, readInteger},
	vk.FormatR32G32B32A32Sfloat: {cu.FormatFloat32, 4, readFloat},
	vk.FormatR8G8B8A8Srgb:       {cu.FormatUint8, 4, readSRGB},
	vk.FormatB8G8R8A8Unorm:      {cu.FormatUint8, 4, readFloat},
	vk.FormatB8G8R8A8Srgb:       {cu.FormatUint8, 4, readSRGB},
	vk.FormatB8G8R8A8Snorm:      {cu.FormatInt8, 4, readFloat},
	vk.FormatB8G8R8A8Uint:       {cu.FormatUint8, 4, readInteger},
	vk.FormatB8G8R8A8Sint:       {cu.FormatInt8, 4, readInteger},
	vk.FormatR8Srgb:             {cu.FormatUint8, 1, readSRGB},
	vk.FormatA8B8G8R8Unorm:      {cu.FormatUint8, 4, readFloat},
	vk.FormatA8B8G8R8Snorm:      {cu.FormatInt8, 4, readFloat},
	vk.FormatA8B8G8R8Uint:       {cu.FormatUint8, 4, readInteger},
	vk.FormatA8B8G8R8Sint:       {cu.FormatInt8, 4, readInteger},
	vk.FormatA8B8G8R8Srgb:       {cu.FormatUint8, 4, readSRGB},
	vk.FormatA2B10G10R10Unorm:   {cu.FormatUnorm1010102, 4, readFloat},
	vk.FormatA2R10G10B10Unorm:   {cu.FormatUnorm1010102, 4, readFloat},
	vk.FormatA2B10G10R10Uint:    {cu.FormatUint32, 1, readRaw},
	vk.FormatB10G11R11Ufloat:    {cu.FormatUint32, 1, readRaw},
	vk.FormatE5B9G9R9Ufloat:     {cu.FormatUint32, 1, readRaw},
	vk.FormatR5G6B5Unorm:        {cu.FormatUint16, 1, readRaw},
	vk.FormatD16Unorm:           {cu.FormatUint16, 1, readDepth},
	vk.FormatD32Sfloat:          {cu.FormatFloat32, 1, readDepth},
	vk.FormatBC1RGBUnorm:        {cu.FormatBC1, 4, readFloat},
	vk.FormatBC1RGBSrgb:         {cu.FormatBC1SRGB, 4, readSRGB},
	vk.FormatBC1RGBAUnorm:       {cu.FormatBC1, 4, readFloat},
	vk.FormatBC1RGBASrgb:        {cu.FormatBC1SRGB, 4, readSRGB},
	vk.FormatBC2Unorm:           {cu.FormatBC2, 4, readFloat},
	vk.FormatBC2Srgb:            {cu.FormatBC2SRGB, 4, readSRGB},
	vk.FormatBC3Unorm:           {cu.FormatBC3, 4, readFloat},
	vk.FormatBC3Srgb:            {cu.FormatBC3SRGB, 4, readSRGB},
	vk.FormatBC4Unorm:           {cu.FormatBC4, 1, readFloat},
	vk.FormatBC4Snorm:           {cu.FormatBC4Signed, 1, readFloat},
	vk.FormatBC5Unorm:           {cu.FormatBC5, 2, readFloat},
	vk.FormatBC5Snorm:           {cu.FormatBC5Signed, 2, readFloat},
	vk.FormatBC6HUfloat:         {cu.FormatBC6H, 3, readFloat},
	vk.FormatBC6HSfloat:         {cu.FormatBC6HSigned, 3, readFloat},
	vk.FormatBC7Unorm:           {cu.FormatBC7, 4, readFloat},
	vk.FormatBC7Srgb:            {cu.FormatBC7SRGB, 4, readSRGB},
}

// blueFirst lists the formats whose channels a Vulkan sampler reorders, and a CUDA texture does not.
var blueFirst = map[vk.Format]bool{
	vk.FormatB8G8R8A8Unorm: true, vk.FormatB8G8R8A8Srgb: true, vk.FormatB8G8R8A8Snorm: true, vk.FormatB8G8R8A8Uint: true, vk.FormatB8G8R8A8Sint: true,
	vk.FormatA2R10G10B10Unorm: true,
}

var planeFormats = map[vk.Format][]vk.Format{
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

func texelFormatOf(field string, format vk.Format) (texelFormat, error) {
	if texel, ok := texelFormats[format]; ok {
		return texel, nil
	}
	if refused, ok := refusedFormats[format]; ok {
		return texelFormat{}, errs.New(ErrNotSupported, "%s is %v, but %s; use %v", field, format, refused.reason, refused.instead)
	}
	return texelFormat{}, errs.New(ErrNotSupported, "%s is %v, which CUDA has no equal of; docs/formats.md lists the formats that it has", field, format)
}
