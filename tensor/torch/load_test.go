//go:build linux

package torch_test

import (
	"archive/zip"
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vkcuda/vkcuda/cu"
	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/tensor/torch"
)

func (r rig) refuses(path string, kind error, words ...string) {
	r.tb.Helper()
	Fails(r.tb, Err(torch.Load(r.dev, path, torch.Options{})), kind, append(words, path)...)
}

func TestOtherFilesAreNamedForWhatTheyAre(t *testing.T) {
	r := newFakeRig(t)
	for words, entries := range map[string]files{
		"never compiled":    {"m/archive_format": "pt2", "m/models/model.json": "{}"},
		"TorchScript":       {"m/data.pkl": "", "m/constants.pkl": "", "m/code/__torch__.py": ""},
		"state dict":        {"m/data.pkl": "", "m/data/0": ""},
		"no compiled model": {"notes.txt": ""},
	} {
		r.refuses(entries.saved(t), interop.ErrInvalid, words, "export.py")
	}
	r.refuses(save(t, []byte("\x08\x07onnx")), interop.ErrInvalid, "no .pt2 package")
	r.refuses(t.TempDir(), interop.ErrInvalid, "not a regular file")
	r.refuses(filepath.Join(t.TempDir(), "absent.pt2"), fs.ErrNotExist)
	Fails(t, Err(torch.Load(nil, "", torch.Options{})), interop.ErrInvalid, "nil")
}

func TestDamagedPackagesAreRefused(t *testing.T) {
	r := newFakeRig(t)
	good := func() files { return r.fakePackage("mixed") }
	for words, entries := range map[string]files{
		`"../outside"`:               good().with("../outside", ""),
		"leads out":                  good().with(modelFolder+"../../../../../outside", ""),
		"no file named *.so":         good().without(libraryName),
		"no file named *wrapper.cpp": good().without(sourceName),
		"more than one":              good().with(modelFolder+"b.so", ""),
		"metadata is damaged":        good().with(metadataName, "{"),
		"its source describes 3":     r.fakePackage("sized"),
	} {
		r.refuses(entries.saved(t), interop.ErrInvalid, words)
	}
	whole := good().zipped(t, zip.Store)
	r.refuses(save(t, whole[:len(whole)/2]), interop.ErrInvalid, "damaged")
	r.refuses(save(t, bytes.Replace(whole, []byte("a kernel"), []byte("a kennel"), 1)),
		interop.ErrInvalid, "kernel.cubin", "checksum")

	OK(t, r.load(save(t, good().zipped(t, zip.Deflate))).Close())
	swollen := good().with(modelFolder+"zeros.cubin", strings.Repeat("\x00", 8<<20))
	r.refuses(save(t, swollen.zipped(t, zip.Deflate)), interop.ErrInvalid, "zeros.cubin", "100 times")
}

func TestPackagesThatCannotRunHereAreRefused(t *testing.T) {
	r := newFakeRig(t)
	good := func() files { return r.fakePackage("mixed") }
	kepler := `{"AOTI_DEVICE_KEY": "cuda", "AOTI_COMPUTE_CAPABILITY": "35"}`
	operators := `{"nodes": [{"node": {"target": "tests::twice"}}]}`
	for words, entries := range map[string]files{
		`device "cpu"`:           good().replacing(metadataName, "cuda", "cpu"),
		"compiled for sm_35":     good().with(metadataName, kepler),
		"does not say which GPU": good().with(metadataName, `{"AOTI_DEVICE_KEY": "cuda"}`),
		"compiled for win32":     good().replacing(metadataName, "linux", "win32"),
		"several models":         good().with("m/data/aotinductor/other/b.so", ""),
		"stored outside":         good().replacing(sourceName, "true)", "false)"),
		"weights are stored":     good().with(modelFolder+"a.wrapper_weights.blob", ""),
		"tests::twice":           r.fakePackage("custom").with(modelFolder+"a.wrapper.json", operators),
		"cannot be checked":      r.fakePackage("tangled"),
		"cannot be loaded":       good().with(libraryName, "no library"),
	} {
		r.refuses(entries.saved(t), interop.ErrNotSupported, words)
	}
	r.refuses(good().without(modelFolder+"kernel.cubin").saved(t), nil, "CreateWithDevice failed")
}

func TestOnlyThePrimaryContextWillDo(t *testing.T) {
	r := newFakeRig(t)
	context := Must(Must(cu.Devices())(t)[0].NewContext())(t)
	defer context.Close()
	path := r.fakePackage("mixed").saved(t)
	model := r.load(path)
	r.dev = Must(interop.Adopt(interop.Host{Vulkan: NewEngine(t).Host, CUDAContext: context.Handle()}))(t)
	defer r.dev.Close()
	r.refuses(path, interop.ErrNotSupported, "primary context")

	r.buffer = Must(r.dev.NewBuffer(r.ctx, interop.BufferDesc{Size: mixedSize}))(t)
	r.handover = Must(r.dev.NewHandover(r.ctx, r.buffer))(t)
	Fails(t, Err(r.run(model, r.mixedInputs(1)...)), interop.ErrInvalid, "different contexts")
}

func TestLibtorchMustBeThereWithCUDAAndAlone(t *testing.T) {
	r := newFakeRig(t)
	path, other := r.fakePackage("mixed").saved(t), t.TempDir()
	load := func(folder string) error { return Err(torch.Load(r.dev, path, torch.Options{Libtorch: folder})) }
	OK(t, load(fakeFolder))
	Fails(t, load(other), interop.ErrNoDriver, "no libtorch.so in "+other, "VKCUDA_LIBTORCH")
	OK(t, os.WriteFile(filepath.Join(other, "libtorch.so"), nil, 0o600))
	Fails(t, load(other), interop.ErrNoDriver, "without CUDA")
	OK(t, os.WriteFile(filepath.Join(other, "libtorch_cuda.so"), nil, 0o600))
	Fails(t, load(other), interop.ErrInvalid, "only one libtorch")
}

func TestAFailedLoadLeavesNothingBehind(t *testing.T) {
	r := newFakeRig(t)
	path := r.fakePackage("mixed").saved(t)
	FailEachCall(t, r.spy, func() (io.Closer, error) { return torch.Load(r.dev, path, torch.Options{}) })
}
