package torch

import (
	"errors"
	"fmt"
	"os"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/tensor/torch/internal/libtorch"
	"github.com/vkcuda/vkcuda/tensor/torch/internal/pt2"
)

// Options changes how a model is loaded.
type Options struct {
	// Libtorch is the folder that holds libtorch.so, or whose folder lib does. "" means the libtorch that an earlier
	// Load used, or else $VKCUDA_LIBTORCH, or else the first with CUDA in $LD_LIBRARY_PATH, the current Python
	// environment and the system's folders. A process can have only one libtorch.
	Libtorch string
}

// Load loads a .pt2 package, which runs its code, and puts its weights on the GPU. The package must have been compiled
// for this kind of GPU, and the device must be on CUDA's primary context, as one from interop.Open is.
//
// The error matches interop.ErrNoDriver if there is no libtorch with CUDA, ErrInvalid if the file is no package, and
// ErrNotSupported if the package cannot run here or its inputs cannot be checked.
func Load(dev *interop.Device, path string, opts Options) (*Model, error) {
	if dev == nil {
		return nil, errs.Invalid("torch: the device is nil")
	}
	m := &Model{cuda: dev.CUDA()}
	// If the device is closed meanwhile, it waits for the model to be whole.
	m.mu.Lock()
	var err error
	if m.disown, err = dev.Own(m); err == nil {
		err = m.load(path, opts)
	}
	m.mu.Unlock()
	if err != nil {
		return nil, errors.Join(fmt.Errorf("torch: loading %s: %w", path, err), m.Close())
	}
	return m, nil
}

// load leaves what it has made for Close, even if it fails.
func (m *Model) load(path string, opts Options) error {
	pkg, err := pt2.Open(path)
	if err != nil {
		return err
	}
	defer pkg.Close()
	m.signature = pkg.Signature
	if err := pkg.Target.Check(m.cuda.Device()); err != nil {
		return err
	}
	if err := checkPrimary(m.cuda); err != nil {
		return err
	}
	if m.library, err = libtorch.Load(opts.Libtorch); err != nil {
		return err
	}
	if m.folder, err = os.MkdirTemp("", "vkcuda-model-"); err != nil {
		return err
	}
	file, err := pkg.Unpack(m.folder)
	if err != nil {
		return err
	}
	if m.lastRun, err = m.cuda.NewEvent(); err != nil {
		return err
	}
	if m.placeholder, err = m.cuda.NewMemory(1); err != nil {
		return err
	}
	if err := m.loadContainer(file); err != nil {
		return err
	}
	if m.signature.CallsLibraries {
		m.thread = startThread()
	}
	return nil
}

func checkPrimary(cuda *cu.Context) error {
	primary, err := cuda.Device().Open()
	if err != nil {
		return err
	}
	if primary.Handle() != cuda.Handle() {
		err = errs.New(errs.ErrNotSupported,
			"libtorch works only in CUDA's primary context, and the device has another; leave Host.CUDAContext at 0")
	}
	return errors.Join(err, primary.Close())
}

func (m *Model) loadContainer(file string) error {
	err := m.cuda.Do(func() (err error) {
		m.container, err = m.library.NewContainer(file, m.cuda.Device().Ordinal)
		return err
	})
	if err != nil {
		return err
	}
	if m.container.Inputs != len(m.signature.Inputs) {
		return errs.Invalid("its library takes %d inputs, but its source describes %d",
			m.container.Inputs, len(m.signature.Inputs))
	}
	// The library holds the weights, so it is the one large file, and it is not needed again.
	return os.Remove(file)
}
