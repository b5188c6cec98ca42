// Package batch gathers the frames of several videos into one tensor, as a model takes them.
//
// Add a [Stream] to a [Batcher] for each camera or file, and play each on a goroutine of its own. One kernel writes a
// frame into its row of a batch, straight from the decoder's planes. It crops, scales, converts and normalises, and it
// makes all the video.Corrections. [Batcher.Next] gives each [Batch] in a CUDA turn, and [Batch.Show] passes a row's
// frame on to Vulkan, with whatever you draw on it.
//
// Errors match those of package interop, whose rules for closing and for turns hold here too.
package batch
