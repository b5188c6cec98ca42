package video

import (
	"cmp"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/vkcuda/vkcuda/internal/binding/ffi"
	"github.com/vkcuda/vkcuda/internal/binding/nvdecapi"
)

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
		if !ok || d.call.deliver == nil || d.call.failure != nil {
			return 0
		}
		var result int
		if result, d.call.failure = handle(d, ffi.Pointer(argument)); d.call.failure != nil {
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
		CodecType: codecs[d.desc.Codec], UlMaxNumDecodeSurfaces: 1,
		PUserData: unsafe.Pointer(d), PfnSequenceCallback: functions[0], PfnDecodePicture: functions[1], PfnDisplayPicture: functions[2],
	}
	if err := check(d.api.CuvidCreateVideoParser(&d.parser, &params)); err != nil {
		d.parser = 0
		return err
	}
	listeners.Store(uintptr(unsafe.Pointer(d)), d)
	return nil
}

// parse takes a packet's data, and ends its last picture, which the parser would otherwise hold back
// until it saw the next.
func (d *Decoder) parse(data []byte) error {
	if !d.desc.Codec.reorders() {
		return d.send(data, nvdecapi.CUVID_PKT_ENDOFPICTURE)
	}
	// With H.264 and HEVC the flag drops all but a packet's first picture, and so a second field.
	if err := d.send(data, 0); err != nil {
		return err
	}
	return d.send(nil, nvdecapi.CUVID_PKT_ENDOFPICTURE)
}

func (d *Decoder) send(data []byte, flags uint64) error {
	if err := d.openParser(); err != nil {
		return err
	}
	d.packet = nvdecapi.CUVIDSOURCEDATAPACKET{Flags: flags, Payload: ffi.First(data), Payload_size: uint64(len(data))}
	status := d.api.CuvidParseVideoData(d.parser, &d.packet)
	d.packet.Payload = nil
	return cmp.Or(d.call.failure, check(status))
}

func (d *Decoder) closeParser() (err error) {
	if d.parser != 0 {
		listeners.Delete(uintptr(unsafe.Pointer(d)))
		err = check(d.api.CuvidDestroyVideoParser(d.parser))
	}
	if d.progress = (progress{}); d.engine != nil {
		for i, s := range d.engine.surfaces {
			d.engine.surfaces[i] = surface{index: s.index, copied: s.copied}
		}
	}
	return err
}
