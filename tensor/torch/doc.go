// Package torch runs a model that PyTorch compiled ahead of time, on tensors and in the stream of a CUDA turn. It
// needs the user's libtorch, but neither cgo nor Python.
//
// The script export.py in this folder compiles a module into a .pt2 package, and so does PyTorch's own
// torch._inductor.aoti_compile_and_package. A package holds machine code, and [Load] runs that code with all the
// rights of the process. Load only packages that you would trust as programs.
//
// Errors match those of package interop, whose rules for closing and for turns hold here too.
package torch
