package video

import (
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/vkcuda/vkcuda/internal/binding/ffi"
	"github.com/vkcuda/vkcuda/internal/binding/nvdecapi"
	"github.com/vkcuda/vkcuda/video/internal/access"
)

// parsingDecoders has each decoder that has a parser. The key is the decoder's address, which the parser
// passes to its callbacks.
var parsingDecoders sync.Map

// A driverStruct is a struct of the driver's that has a union in it, and so no Go type.
type driverStruct struct{ start unsafe.Pointer }

func (s driverStruct) at(offset uintptr) int32 { return *(*int32)(unsafe.Add(s.start, offset)) }

func (s driverStruct) set(offset uintptr, value int32) {
	*(*int32)(unsafe.Add(s.start, offset)) = value
}

// parserCallbacks holds the C function pointers that a parser calls.
type parserCallbacks struct{ sequence, picture, display uintptr }

// sharedCallbacks serves all decoders, because a process can make only so many callbacks.
var sharedCallbacks = sync.OnceValue(func() parserCallbacks {
	const success = 1
	return parserCallbacks{
		sequence: newCallback(func(d *Decoder, format unsafe.Pointer) (int, error) {
			return d.onSequence((*nvdecapi.CUVIDEOFORMAT)(format))
		}),
		picture: newCallback(func(d *Decoder, picture unsafe.Pointer) (int, error) {
			return success, d.onPicture(driverStruct{picture})
		}),
		display: newCallback(func(d *Decoder, info unsafe.Pointer) (int, error) {
			return success, d.onDisplay((*nvdecapi.CUVIDPARSERDISPINFO)(info))
		}),
	}
})

// newCallback makes a C function that runs within Decoder.send, on the same thread. If handle fails, the
// function keeps the error for send and returns 0 to the parser.
func newCallback(handle func(*Decoder, unsafe.Pointer) (int, error)) uintptr {
	return purego.NewCallback(func(decoderAddress, argument uintptr) uintptr {
		found, _ := parsingDecoders.Load(decoderAddress)
		d, ok := found.(*Decoder)
		if !ok || d.call.deliver == nil || d.call.failure != nil {
			return 0
		}
		result, err := handle(d, ffi.Pointer(argument))
		if err != nil {
			d.call.failure = err
			return 0
		}
		return uintptr(result)
	})
}

// openParser makes a parser if there is none, and gives it the parameter sets that are known.
func (d *Decoder) openParser() error {
	if d.parser != 0 {
		return nil
	}
	callbacks := sharedCallbacks()
	params := nvdecapi.CUVIDPARSERPARAMS{
		CodecType:              d.codec.id,
		UlMaxNumDecodeSurfaces: 1,
		PUserData:              unsafe.Pointer(d),
		PfnSequenceCallback:    callbacks.sequence,
		PfnDecodePicture:       callbacks.picture,
		PfnDisplayPicture:      callbacks.display,
	}
	if d.codec.refreshes {
		// Otherwise the parser drops each picture that lacks a reference, and so all of a stream without keyframes.
		params.UlErrorThreshold = 100
	}
	if err := check(d.api.CuvidCreateVideoParser(&d.parser, &params)); err != nil {
		d.parser = 0
		return err
	}
	parsingDecoders.Store(uintptr(unsafe.Pointer(d)), d)
	if headers := d.syntax.restart(); len(headers) > 0 {
		return d.send(headers, 0)
	}
	return nil
}

// parse takes a packet's data, and ends its last picture, which the parser would otherwise hold back
// until it saw the next.
func (d *Decoder) parse(data []byte, picture access.Picture) error {
	d.picture, d.decoded = picture, nil
	if d.keyframes != nil { // The filter has found this to be a keyframe, even if the stream does not mark it.
		d.picture = access.Picture{EntryIfIntra: true, Entry: picture.Entry && picture.RecoverAfter == 0}
	}
	if !d.codec.reorders {
		return d.send(data, nvdecapi.CUVID_PKT_ENDOFPICTURE)
	}
	// With H.264 and HEVC the flag drops all but a packet's first picture, and so a second field.
	if err := d.send(data, 0); err != nil {
		return err
	}
	return d.send(nil, nvdecapi.CUVID_PKT_ENDOFPICTURE)
}

// send gives data to the parser, which calls back for each sequence header and picture in it.
func (d *Decoder) send(data []byte, flags uint64) error {
	d.packet = nvdecapi.CUVIDSOURCEDATAPACKET{Flags: flags, Payload: ffi.First(data), Payload_size: uint64(len(data))}
	status := d.api.CuvidParseVideoData(d.parser, &d.packet)
	d.packet.Payload = nil
	if d.call.failure != nil {
		return d.call.failure
	}
	return check(status)
}

// closeParser forgets the stream, and keeps the hardware decoder for the next one.
func (d *Decoder) closeParser() (err error) {
	if d.parser != 0 {
		parsingDecoders.Delete(uintptr(unsafe.Pointer(d)))
		err = check(d.api.CuvidDestroyVideoParser(d.parser))
	}
	d.streamState = streamState{}
	if d.hardware != nil {
		for i, s := range d.hardware.surfaces {
			d.hardware.surfaces[i] = decodeSurface{index: s.index, copied: s.copied}
		}
	}
	return err
}
