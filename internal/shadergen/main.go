// Command shadergen compiles the CUDA C and GLSL in the current directory to PTX and SPIR-V
// beside their sources. It needs NVRTC on the library path and glslang on the PATH, but no GPU.
package main

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"unsafe"

	"github.com/vkcuda/vkcuda/internal/ffi"
)

// The oldest architecture gives PTX that every current driver compiles. Without fused
// multiply-add a kernel rounds as its Go reference does.
var nvrtcOptions = []string{"--gpu-architecture=compute_50", "--fmad=false", "--include-path=."}

func main() {
	log.SetFlags(0)
	files, err := os.ReadDir(".")
	if err != nil {
		log.Fatalln("shadergen:", err)
	}
	for _, file := range files {
		switch filepath.Ext(file.Name()) {
		case ".cu":
			err = compileCUDA(file.Name())
		case ".vert", ".frag", ".comp":
			err = compileGLSL(file.Name())
		}
		if err != nil {
			log.Fatalf("shadergen: %s: %v", file.Name(), err)
		}
	}
}

func compileGLSL(name string) error {
	if output, err := exec.Command("glslang", "-V", "-o", name+".spv", name).CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return nil
}

func compileCUDA(name string) error {
	source, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	nvrtc, err := ffi.Open("libnvrtc.so.12")
	if err != nil {
		return err
	}
	var program uintptr
	code := int32(ffi.Call(nvrtc("nvrtcCreateProgram"), uintptr(unsafe.Pointer(&program)),
		uintptr(unsafe.Pointer(ffi.CString(string(source)))), uintptr(unsafe.Pointer(ffi.CString(name))), 0, 0, 0, 0, 0, 0, 0, 0))
	if code != 0 {
		return fmt.Errorf("nvrtcCreateProgram returned %d", code)
	}
	text := func(getter string) []byte {
		var size uint64
		ffi.Call(nvrtc(getter+"Size"), program, uintptr(unsafe.Pointer(&size)), 0, 0, 0, 0, 0, 0, 0, 0, 0)
		buffer := make([]byte, size+1)
		ffi.Call(nvrtc(getter), program, uintptr(unsafe.Pointer(&buffer[0])), 0, 0, 0, 0, 0, 0, 0, 0, 0)
		return bytes.TrimRight(buffer, "\x00")
	}
	code = int32(ffi.Call(nvrtc("nvrtcCompileProgram"), program,
		uintptr(len(nvrtcOptions)), uintptr(unsafe.Pointer(ffi.CStrings(nvrtcOptions))), 0, 0, 0, 0, 0, 0, 0, 0))
	if code != 0 {
		return fmt.Errorf("nvrtcCompileProgram returned %d\n%s", code, text("nvrtcGetProgramLog"))
	}
	return os.WriteFile(strings.TrimSuffix(name, ".cu")+".ptx", text("nvrtcGetPTX"), 0o644)
}
