// Package nvdecapi is the raw binding of NVIDIA's video decoder, under its C names.
package nvdecapi

import "github.com/vkcuda/vkcuda/internal/binding/ffi"

//go:generate go run ../../generate/bindgen

// Library is the decoder, which is part of the driver.
var Library = ffi.Library{Files: map[string]string{"linux": "libnvcuvid.so.1"}}
