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
	bytes    int
	read     readMode
}

// A readMode is what a Vulkan sampler makes of a format, and so what a texture must.
type readMode int

const (
	readFloat readMode = iota
	readInteger
	readSRGB
)

var texelFormats = map[vk.Format]texelFormat{
	vk.FormatR8Unorm:            {cu.FormatUint8, 1, 1, readFloat},
	vk.FormatR8Snorm:            {cu.FormatInt8, 1, 1, readFloat},
	vk.FormatR8Uint:             {cu.FormatUint8, 1, 1, readInteger},
	vk.FormatR8Sint:             {cu.FormatInt8, 1, 1, readInteger},
	vk.FormatR8G8Unorm:          {cu.FormatUint8, 2, 2, readFloat},
	vk.FormatR8G8Snorm:          {cu.FormatInt8, 2, 2, readFloat},
	vk.FormatR8G8Uint:           {cu.FormatUint8, 2, 2, readInteger},
	vk.FormatR8G8Sint:           {cu.FormatInt8, 2, 2, readInteger},
	vk.FormatR8G8B8A8Unorm:      {cu.FormatUint8, 4, 4, readFloat},
	vk.FormatR8G8B8A8Snorm:      {cu.FormatInt8, 4, 4, readFloat},
	vk.FormatR8G8B8A8Uint:       {cu.FormatUint8, 4, 4, readInteger},
	vk.FormatR8G8B8A8Sint:       {cu.FormatInt8, 4, 4, readInteger},
	vk.FormatR16Unorm:           {cu.FormatUint16, 1, 2, readFloat},
	vk.FormatR16Snorm:           {cu.FormatInt16, 1, 2, readFloat},
	vk.FormatR16Uint:            {cu.FormatUint16, 1, 2, readInteger},
	vk.FormatR16Sint:            {cu.FormatInt16, 1, 2, readInteger},
	vk.FormatR16Sfloat:          {cu.FormatFloat16, 1, 2, readFloat},
	vk.FormatR16G16Unorm:        {cu.FormatUint16, 2, 4, readFloat},
	vk.FormatR16G16Snorm:        {cu.FormatInt16, 2, 4, readFloat},
	vk.FormatR16G16Uint:         {cu.FormatUint16, 2, 4, readInteger},
	vk.FormatR16G16Sint:         {cu.FormatInt16, 2, 4, readInteger},
	vk.FormatR16G16Sfloat:       {cu.FormatFloat16, 2, 4, readFloat},
	vk.FormatR16G16B16A16Unorm:  {cu.FormatUint16, 4, 8, readFloat},
	vk.FormatR16G16B16A16Snorm:  {cu.FormatInt16, 4, 8, readFloat},
	vk.FormatR16G16B16A16Uint:   {cu.FormatUint16, 4, 8, readInteger},
	vk.FormatR16G16B16A16Sint:   {cu.FormatInt16, 4, 8, readInteger},
	vk.FormatR16G16B16A16Sfloat: {cu.FormatFloat16, 4, 8, readFloat},
	vk.FormatR32Uint:            {cu.FormatUint32, 1, 4, readInteger},
	vk.FormatR32Sint:            {cu.FormatInt32, 1, 4, readInteger},
	vk.FormatR32Sfloat:          {cu.FormatFloat32, 1, 4, readFloat},
	vk.FormatR32G32Uint:         {cu.FormatUint32, 2, 8, readInteger},
	vk.FormatR32G32Sint:         {cu.FormatInt32, 2, 8, readInteger},
	vk.FormatR32G32Sfloat:       {cu.FormatFloat32, 2, 8, readFloat},
	vk.FormatR32G32B32A32Uint:   {cu.FormatUint32, 4, 16, readInteger},
	vk.FormatR32G32B32A32Sint:   {cu.FormatInt32, 4, 16, readInteger},
	vk.FormatR32G32B32A32Sfloat: {cu.FormatFloat32, 4, 16, readFloat},
	vk.FormatR8G8B8A8Srgb:       {cu.FormatUint8, 4, 4, readSRGB},
	vk.FormatB8G8R8A8Unorm:      {cu.FormatUint8, 4, 4, readFloat},
	vk.FormatB8G8R8A8Srgb:       {cu.FormatUint8, 4, 4, readSRGB},
}

var withFourChannels = map[vk.Format]vk.Format{
	vk.FormatR8G8B8Unorm:     vk.FormatR8G8B8A8Unorm,
	vk.FormatR8G8B8Srgb:      vk.FormatR8G8B8A8Srgb,
	vk.FormatB8G8R8Unorm:     vk.FormatB8G8R8A8Unorm,
	vk.FormatR16G16B16Sfloat: vk.FormatR16G16B16A16Sfloat,
	vk.FormatR32G32B32Sfloat: vk.FormatR32G32B32A32Sfloat,
}

func texelFormatOf(format vk.Format) (texelFormat, error) {
	if texel, ok := texelFormats[format]; ok {
		return texel, nil
	}
	if wider, ok := withFourChannels[format]; ok {
		return texelFormat{}, errs.New(ErrNotSupported, "ImageDesc.Format is %v, but CUDA has no arrays of three channels; use %v", format, wider)
	}
	return texelFormat{}, errs.New(ErrNotSupported, "ImageDesc.Format is %v, which cannot be shared; use 1, 2 or 4 channels of 8, 16 or 32 bits", format)
}
