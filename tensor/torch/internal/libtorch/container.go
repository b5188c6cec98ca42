package libtorch

import (
	"errors"
	"fmt"
	"path/filepath"
	"unsafe"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/binding/ffi"
)

// A Container is a compiled model with its weights on the GPU.
type Container struct {
	// Inputs and Outputs are the lengths that Run needs. Any others would end the process.
	Inputs, Outputs int

	handle       uintptr
	run, destroy function
	unload       func() error
}

// NewContainer loads a model's library and uploads its weights. The model reads each kernel from the library's folder
// when it first needs that kernel.
func (l *Library) NewContainer(file string, gpu int) (*Container, error) {
	resolve, unload, err := ffi.OpenForNow(file)
	if err != nil {
		return nil, errs.New(errs.ErrNotSupported, "its library cannot be loaded with %s; it needs the PyTorch that "+
			"exported it, and a $TMPDIR that allows code to run: %s", l.file, err.Error())
	}
	s := symbols{resolve: resolve, prefix: "AOTInductorModelContainer"}
	c := &Container{run: s.find("RunSingleThreaded"), destroy: s.find("Delete"), unload: unload}
	create, countInputs, countOutputs := s.find("CreateWithDevice"), s.find("GetNumInputs"), s.find("GetNumOutputs")
	s.prefix = "cuda"
	synchronize := s.find("StreamSynchronize")
	if s.missing != "" {
		return nil, errors.Join(errs.New(errs.ErrNotSupported, "its library lacks %s", s.missing), unload())
	}
	const instances = 1
	device, kernels := ffi.CString(fmt.Sprint("cuda:", gpu)), ffi.CString(filepath.Dir(file))
	err = create.call(uintptr(unsafe.Pointer(&c.handle)), instances,
		uintptr(unsafe.Pointer(device)), uintptr(unsafe.Pointer(kernels)))
	if err != nil {
		return nil, errors.Join(err, unload())
	}
	err = errors.Join(countInputs.call(c.handle, uintptr(unsafe.Pointer(&c.Inputs))),
		countOutputs.call(c.handle, uintptr(unsafe.Pointer(&c.Outputs))))
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	// A turn's stream does not wait for the default stream, where the weights may still be on their way.
	if code := synchronize.invoke([ffi.MaxArgs]uintptr{}); code != 0 {
		// Only a lost context fails here, and freeing the weights would then end the process.
		return nil, errs.New(errs.ErrKernelFault, "uploading the weights failed with CUDA's error %d", code)
	}
	return c, nil
}

// Run queues the model's work. It sets the inputs that it has taken over to 0, and the caller releases the others and
// the outputs, even after an error.
func (c *Container) Run(inputs, outputs []Handle, stream *cu.Stream) error {
	const noProxyExecutor = 0
	return c.run.call(c.handle, uintptr(unsafe.Pointer(ffi.First(inputs))), uintptr(len(inputs)),
		uintptr(unsafe.Pointer(ffi.First(outputs))), uintptr(len(outputs)), stream.Handle(), noProxyExecutor)
}

// Close frees the weights. The model's work must be over.
func (c *Container) Close() error {
	if err := c.destroy.call(c.handle); err != nil {
		return err
	}
	return c.unload()
}
