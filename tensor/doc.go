// Package tensor describes GPU memory as a model sees it: with an element type, a shape and strides.
//
// A [Tensor] is a checked view of a shared buffer or of CUDA's own memory. It owns nothing and does no arithmetic. A
// [Converter] moves pixels between tensors and shared images, on both routes.
//
// Package tensor/batch fills tensors from video, package tensor/torch runs a model on them, and package
// tensor/overlay draws the results.
//
// Errors match those of package interop, whose rules for closing and for turns hold here too.
package tensor
