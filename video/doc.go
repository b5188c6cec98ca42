// Package video decodes on NVIDIA's decoder and puts the frames into shared images, with no pixel
// in host memory.
//
// A [Feed] takes one stream's packets, from any source, and gives its frames in Vulkan turns. A
// [Group] takes the frames of several feeds together. A [Scanner] decodes one file on all the
// engines of the GPU. Package video/demux reads packets from files, and package tensor/batch puts frames into tensors.
//
// A feed is made of two parts that are useful alone. A [Decoder] turns packets into frames, which are
// pitched pictures in CUDA's memory. A [Converter] writes such a [Picture], wherever it is from, into
// an image during a CUDA turn, and can also write an image into a picture.
//
// Errors match those of package interop, whose rules for closing and for turns hold here too.
package video
