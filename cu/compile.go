package cu

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/binding/ffi"
	"github.com/vkcuda/vkcuda/internal/binding/nvrtcapi"
)

// A Source is CUDA C to compile.
type Source struct {
	// Name is the file that messages name. Headers are looked for beside it.
	Name string
	// Code is UTF-8.
	Code []byte
	// Options are NVRTC's, such as "-DSIZE=4", "-I/usr/local/cuda/include" or "-arch=compute_80". With
	// no architecture, the PTX is for the oldest that NVRTC knows, and so for every GPU since.
	Options []string
}

// MaxSourceBytes limits Source.Code.
const MaxSourceBytes = 16 << 20

// Compiled is what [Compile] makes.
type Compiled struct {
	// PTX needs a driver whose CUDA is at least as new as the compiler's.
	PTX []byte
	// Warnings are as an error's messages.
	Warnings string
	// Version is the compiler's: 12040 for 12.4.
	Version int
}

// Compile turns CUDA C into PTX with NVRTC, which needs no GPU. It is looked for on the library path,
// in the usual places of the CUDA toolkit and of conda, or at $VKCUDA_NVRTC alone. Without it the error
// matches [ErrNotSupported].
//
// A mistake in the source matches [ErrInvalid], and each of its messages starts "FILE:LINE: ".
func Compile(src Source) (Compiled, error) {
	name := cmp.Or(src.Name, "kernel.cu")
	switch {
	case len(src.Code) > MaxSourceBytes:
		return Compiled{}, errs.Invalid("cu: %s is over the limit of %d MiB", name, MaxSourceBytes>>20)
	case bytes.IndexByte(src.Code, 0) >= 0:
		return Compiled{}, errs.Invalid("cu: %s has NUL bytes, as UTF-16 and binary files do; save it as UTF-8", name)
	}
	resolve, err := nvrtcapi.Library.Load()
	if err != nil {
		return Compiled{}, errs.New(ErrNotSupported, "cu: cannot load NVRTC: %s; it is in the CUDA toolkit and conda-forge's cuda-nvrtc, and VKCUDA_NVRTC, if set, must be its path", err.Error())
	}
	api := nvrtcapi.LoadCompiler(resolve)
	options, err := withDefaults(api, name, src.Options)
	if err != nil {
		return Compiled{}, err
	}
	var (
		program      uintptr
		major, minor int32
	)
	// A lone CR would make the first comment swallow the rest.
	code := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(string(src.Code), "\ufeff"))
	if err := cmp.Or(checkNVRTC(api.NvrtcVersion(&major, &minor)), checkNVRTC(api.NvrtcCreateProgram(&program, ffi.CString(code), ffi.CString(name), 0, nil, nil))); err != nil {
		return Compiled{}, err
	}
	defer api.NvrtcDestroyProgram(&program)
	status := api.NvrtcCompileProgram(program, int32(len(options)), ffi.CStrings(options))
	log, err := readText(program, api.NvrtcGetProgramLogSize, api.NvrtcGetProgramLog)
	messages := placeInMessage.ReplaceAllString(strings.TrimSpace(string(log)), "$1:$2: ")
	if strings.Contains(messages, "cannot open source file") {
		messages += "\nNVRTC has none of the C library's headers, and needs none of CUDA's runtime; give any other's folder with -I"
	}
	switch err := cmp.Or(checkNVRTC(status), err); {
	case status.Code == nvrtcapi.NVRTC_ERROR_COMPILATION:
		return Compiled{}, errs.Invalid("cu: %s does not compile:\n%s", name, messages)
	case status.Code == nvrtcapi.NVRTC_ERROR_INVALID_OPTION:
		return Compiled{}, errs.Invalid("cu: NVRTC refuses one of the options %q: %s", src.Options, messages)
	case err != nil:
		return Compiled{}, fmt.Errorf("%w\n%s", err, messages)
	}
	ptx, err := readText(program, api.NvrtcGetPTXSize, api.NvrtcGetPTX)
	return Compiled{ptx, messages, int(1000*major + 10*minor)}, err
}

// placeInMessage matches NVRTC's "FILE(LINE): ", which editors do not know.
var placeInMessage = regexp.MustCompile(`(?m)^(\S.*?)\((\d+)\): `)

func withDefaults(api *nvrtcapi.Compiler, name string, options []string) ([]string, error) {
	options = append(slices.Clone(options), "--include-path="+filepath.Dir(name))
	if slices.ContainsFunc(options, func(o string) bool {
		return strings.HasPrefix(o, "-arch") || strings.HasPrefix(o, "--gpu-architecture")
	}) {
		return options, nil
	}
	var count int32
	if err := checkNVRTC(api.NvrtcGetNumSupportedArchs(&count)); err != nil || count < 1 {
		return options, err
	}
	known := make([]int32, count)
	err := checkNVRTC(api.NvrtcGetSupportedArchs(&known[0]))
	const oldestCurrent = 50 // NVRTC 11 warns of older ones
	return append(options, fmt.Sprint("--gpu-architecture=compute_", max(slices.Min(known), oldestCurrent))), err
}

func readText(program uintptr, measure func(uintptr, *uint64) ffi.Status, read func(uintptr, *byte) ffi.Status) ([]byte, error) {
	var size uint64
	if err := checkNVRTC(measure(program, &size)); err != nil {
		return nil, err
	}
	text := make([]byte, size+1)
	err := checkNVRTC(read(program, &text[0]))
	return bytes.TrimRight(text, "\x00"), err
}

func checkNVRTC(status ffi.Status) error {
	switch status.Code {
	case nvrtcapi.NVRTC_SUCCESS:
		return nil
	case ffi.Missing:
		return errs.New(ErrNotSupported, "cu: this NVRTC has no %s; version 11.2 does", status.Call)
	}
	return fmt.Errorf("cu: %s: %v", status.Call, ffi.Named(status.Code, nvrtcapi.ResultNames))
}
