package cu

import (
	"bytes"
	"debug/elf"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"unsafe"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/kernelarg"
	"github.com/vkcuda/vkcuda/internal/base/life"
	"github.com/vkcuda/vkcuda/internal/binding/cuapi"
	"github.com/vkcuda/vkcuda/internal/binding/ffi"
)

// A Module is a set of kernels and their global variables, loaded on the GPU.
type Module struct {
	object
	handle uintptr
	// entries maps the name of each kernel in the PTX to its list of parameters. It is nil for a cubin.
	entries map[string]string
}

// compilerLogs is one allocation, so that handing the driver values keeps the buffers alive.
type compilerLogs struct {
	values       [4]uintptr
	info, errors [16 << 10]byte
}

// LoadModule loads PTX text or a cubin. If the driver cannot compile it, the error carries the
// compiler's log.
func (c *Context) LoadModule(code []byte) (*Module, error) {
	entries, err := inspect(code)
	if err != nil {
		return nil, err
	}
	m := &Module{entries: entries}
	logs := new(compilerLogs)
	m.object, m.handle, err = newChild(c.object, "module", func(api *cuapi.Driver, handle *uintptr) error {
		options := [4]uint32{
			cuapi.CU_JIT_INFO_LOG_BUFFER, cuapi.CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES,
			cuapi.CU_JIT_ERROR_LOG_BUFFER, cuapi.CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
		}
		logs.values = [4]uintptr{
			uintptr(unsafe.Pointer(&logs.info)), uintptr(len(logs.info)),
			uintptr(unsafe.Pointer(&logs.errors)), uintptr(len(logs.errors)),
		}
		terminated := slices.Concat(code, []byte{0})
		return check(api.CuModuleLoadDataEx(handle, unsafe.Pointer(&terminated[0]),
			uint32(len(options)), &options[0], (*unsafe.Pointer)(unsafe.Pointer(&logs.values))))
	}, (*cuapi.Driver).CuModuleUnload)
	log := strings.TrimSpace(ffi.Text(logs.errors[:]) + "\n" + ffi.Text(logs.info[:]))
	if err != nil && log != "" {
		err = fmt.Errorf("%w\n%s", err, log)
	}
	if err != nil {
		return nil, err
	}
	return m, nil
}

// inspect returns the kernels in PTX, or nil for a cubin.
func inspect(code []byte) (map[string]string, error) {
	if bytes.HasPrefix(code, []byte(elf.ELFMAG)) {
		return nil, checkCubin(code)
	}
	if !bytes.Contains(code, []byte(".version")) || bytes.IndexByte(bytes.TrimRight(code, "\x00"), 0) >= 0 {
		return nil, errs.Invalid("cu: the code is neither PTX nor a cubin; compile CUDA C with nvcc -ptx")
	}
	return kernelarg.Entries(code), nil
}

// checkCubin refuses a cut-off file, past whose end the driver would read: it takes no length.
func checkCubin(code []byte) error {
	file, err := elf.NewFile(bytes.NewReader(code))
	if err != nil {
		return errs.Invalid("cu: the cubin is damaged: %w", err)
	}
	if file.Machine != elf.EM_CUDA {
		return errs.Invalid("cu: the code is an ELF file for %v, not a cubin", file.Machine)
	}
	return nil
}

// Handle returns the CUmodule.
func (m *Module) Handle() uintptr { return life.IfOpen(m.life, m.handle) }

// A Kernel is an entry point of a module, and lives as long as that does.
type Kernel struct {
	module object
	handle uintptr
	name   string
	params []kernelarg.Param
	// maxThreads is the most threads that a block of the kernel can have.
	maxThreads int
	// staticShared is the shared memory that the kernel declares, and maxSharedBytes is what a launch can add.
	staticShared, maxSharedBytes int
	// largeShared says whether the driver has been told to let the kernel use more than defaultSharedBytes.
	largeShared atomic.Bool
}

// Kernel looks up a kernel, which CUDA C must declare extern "C" to keep its name.
// For a cubin this needs a driver with CUDA 12.4, which can tell the parameters.
func (m *Module) Kernel(name string) (*Kernel, error) {
	k := &Kernel{module: m.object, name: name}
	err := m.do(func(api *cuapi.Driver) (err error) {
		list, declared := m.entries[name]
		if m.entries != nil && !declared {
			names := slices.Sorted(maps.Keys(m.entries))
			return errs.Invalid("cu: the module has no kernel %q; it has %q", name, names)
		}
		if err := check(api.CuModuleGetFunction(&k.handle, m.handle, ffi.CString(name))); err != nil {
			return fmt.Errorf("%w (kernel %q)", err, name)
		}
		if declared {
			k.params, err = kernelarg.Parse(list)
		} else {
			k.params, err = askParams(api, k.handle)
		}
		if err != nil {
			return err
		}
		return k.askLimits(api)
	})
	if err != nil {
		return nil, err
	}
	return k, nil
}

// askLimits finds out how large a block of the kernel can be.
func (k *Kernel) askLimits(api *cuapi.Driver) error {
	var threads, shared int32
	status := api.CuFuncGetAttribute(&threads, cuapi.CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, k.handle)
	if err := check(status); err != nil {
		return err
	}
	status = api.CuFuncGetAttribute(&shared, cuapi.CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, k.handle)
	if err := check(status); err != nil {
		return err
	}
	k.maxThreads = int(threads)
	k.staticShared = int(shared)
	k.maxSharedBytes = k.module.ctx.device.limits.sharedBytes - k.staticShared
	return nil
}

// askParams asks the driver for the parameters of a kernel in a cubin, which has no text to read them from.
func askParams(api *cuapi.Driver, function uintptr) ([]kernelarg.Param, error) {
	var params []kernelarg.Param
	for {
		var offset, size uint64
		status := api.CuFuncGetParamInfo(function, uint64(len(params)), &offset, &size)
		if status.Code == cuapi.CUDA_ERROR_INVALID_VALUE { // The index is past the last parameter.
			return params, nil
		}
		if err := check(status); err != nil {
			return nil, fmt.Errorf("%w (a cubin's parameters need CUDA 12.4; PTX works without)", err)
		}
		params = append(params, kernelarg.Param{Offset: int(offset), Size: int(size)})
	}
}

// Name returns the kernel's name.
func (k *Kernel) Name() string { return k.name }

// Handle returns the CUfunction.
func (k *Kernel) Handle() uintptr { return life.IfOpen(k.module.life, k.handle) }
