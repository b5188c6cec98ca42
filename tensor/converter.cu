// These kernels move a picture between a tensor and an image. A thread writes one pixel.
#include "texel.cuh"

// picture.go declares the same struct in Go.
struct Picture {
  long long channelStride, rowStride, columnStride;  // in elements
  int type, channels, width, height;
  float scale[4], bias[4];  // element = value * scale + bias, in the order of the tensor's channels
  bool bgr;
};

__device__ long long indexOf(const Picture &p, int channel, int x, int y) {
  return channel * p.channelStride + y * p.rowStride + x * p.columnStride;
}

__device__ float4 readPixel(const void *elements, const Picture &p, int x, int y) {
  auto read = [&](int channel) {
    return (readElement(elements, p.type, indexOf(p, channel, x, y)) - p.bias[channel]) / p.scale[channel];
  };
  if (p.channels == 1) return opaqueGrey(read(0));
  float4 color = make_float4(read(0), read(1), read(2), p.channels == 4 ? read(3) : 1);
  return p.bgr ? swapRedAndBlue(color) : color;
}

__device__ void writePixel(void *elements, const Picture &p, int x, int y, float4 color) {
  auto write = [&](int channel, float value) {
    long long index = indexOf(p, channel, x, y);
    float element = value * p.scale[channel] + p.bias[channel];
    if (p.type == UINT8) ((unsigned char *)elements)[index] = toUnorm(value, 255);
    if (p.type == FLOAT16) ((unsigned short *)elements)[index] = narrow(element);
    if (p.type == FLOAT32) ((float *)elements)[index] = element;
  };
  if (p.channels == 1) return write(0, toGrey(color));
  if (p.bgr) color = swapRedAndBlue(color);
  write(0, color.x);
  write(1, color.y);
  write(2, color.z);
  if (p.channels == 4) write(3, color.w);
}

// The result is where the centre of a destination's pixel lies in the source.
__device__ Taps stretch(int pixel, int destinationPixels, int sourcePixels) {
  return tapsAt((pixel + 0.5f) * ((float)sourcePixels / destinationPixels), sourcePixels);
}

extern "C" __global__ void from_image(void *elements, Picture p, cudaSurfaceObject_t surface, Image image) {
  if (X >= p.width || Y >= p.height) return;
  float4 color = bilinear(stretch(X, p.width, image.width), stretch(Y, p.height, image.height),
                          [&](int x, int y) { return readTexel(surface, image, x, y); });
  writePixel(elements, p, X, Y, color);
}

extern "C" __global__ void to_image(cudaSurfaceObject_t surface, Image image, const void *elements, Picture p) {
  if (X >= image.width || Y >= image.height) return;
  float4 color = bilinear(stretch(X, image.width, p.width), stretch(Y, image.height, p.height),
                          [&](int x, int y) { return readPixel(elements, p, x, y); });
  writeTexel(surface, image, X, Y, color);
}
