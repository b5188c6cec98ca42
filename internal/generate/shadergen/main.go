// Command shadergen compiles the GLSL in the current directory to SPIR-V beside its sources. It needs
// glslang on the PATH.
package main

import (
	"log"
	"os"
	"os/exec"
	"path/filepath"
)

func main() {
	log.SetFlags(0)
	files, err := os.ReadDir(".")
	if err != nil {
		log.Fatalln("shadergen:", err)
	}
	for _, file := range files {
		name := file.Name()
		switch filepath.Ext(name) {
		case ".vert", ".frag", ".comp":
			output, err := exec.Command("glslang", "-V", "-o", name+".spv", name).CombinedOutput()
			if err != nil {
				log.Fatalf("shadergen: %s: %v\n%s", name, err, output)
			}
		}
	}
}
