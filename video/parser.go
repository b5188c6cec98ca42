package video

import (
	"sync"
	"time"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/vkcuda/vkcuda/internal/ffi"
	"github.com/vkcuda/vkcuda/internal/nvdecapi"
)

// framesAhead is how many frames are decoded before the first of them is delivered.
const framesAhead = 4

// longestWaitForIntra is in pictures. A stream that refreshes a stripe at a time has no intra picture
// to join at, and is whole by then.
const longestWaitForIntra = 256

// listeners has each decoder that has a parser, under its own address.
var listeners sync.Map

// A process can make only so many callbacks, so all decoders share these three.
var callbacks = sync.OnceValue(func() [3]uintptr {
	return [...]uintptr{
		callback(func(d *Decoder, format unsafe.Pointer) (int, error) {
			return d.onSequence((*nvdecapi.CUVIDEOFORMAT)(format))
		}),
		callback(func(d *Decoder, picture unsafe.Pointer) (int, error) { return 1, d.onPicture(picture) }),
		callback(func(d *Decoder, shown unsafe.Pointer) (int, error) {
			return 1, d.onDisplay((*nvdecapi.CUVIDPARSERDISPINFO)(shown))
		}),
	}
})

// callback runs within Decoder.parse, on its thread. It returns 0 for a failure.
func callback(handle func(*Decoder, unsafe.Pointer) (int, error)) uintptr {
	return purego.NewCallback(func(listener, argument uintptr) uintptr {
		found, _ := listeners.Load(listener)
		d, ok := found.(*Decoder)
		if !ok || d.deliver == nil || d.failure != nil {
			return 0
		}
		var result int
		if result, d.failure = handle(d, ffi.Pointer(argument)); d.failure != nil {
			return 0
		}
		return uintptr(result)
	})
}

func (d *Decoder) openParser() error {
	if d.parser != 0 {
		return nil
	}
	functions := callbacks()
	params := nvdecapi.CUVIDPARSERPARAMS{
		CodecType: codecs[d.desc.Codec], UlMaxNumDecodeSurfaces: 1, UlClockRate: uint32(time.Second), UlMaxDisplayDelay: framesAhead,
		PUserData: unsafe.Pointer(d), PfnSequenceCallback: functions[0], PfnDecodePicture: functions[1], PfnDisplayPicture: functions[2],
	}
	if d.desc.LowLatency {
		params.UlMaxDisplayDelay = 0
	}
	if err := check(d.api.CuvidCreateVideoParser(&d.parser, &params)); err != nil {
		d.parser = 0
		return err
	}
	listeners.Store(uintptr(unsafe.Pointer(d)), d)
	if d.desc.Codec.reorders() {
		d.hidden = longestWaitForIntra
	}
	return nil
}

func (d *Decoder) closeParser() error {
	if d.parser == 0 {
		return nil
	}
	err := check(d.api.CuvidDestroyVideoParser(d.parser))
	listeners.Delete(uintptr(unsafe.Pointer(d)))
	if d.parser = 0; d.engine != nil {
		d.engine.forgetPictures()
	}
	return err
}
