// This kernel writes a picture into a row of a batch. kernel.go declares the same structs in Go.

#include "../../video/picture.cuh"

struct Source {
  Components planes;
  Color color;
  Correction fix;
};

// A Span says, for one axis, which samples of the upright picture are scaled to which pixels of the row. The pixels may
// reach beyond the row.
struct Span {
  int firstSample, samples, firstPixel, pixels;
};

enum Element { Uint8, Float16, Float32 };

// An element is value * scale + bias, for a value from 0 to 1. Strides are in elements.
struct Encoding {
  int width, height, element, pixelStride, channelStride, bgr, antialias;
  float scale[3], bias[3], padding[3];
};

__device__ float3 clipped(float red, float green, float blue) {
  return make_float3(__saturatef(red), __saturatef(green), __saturatef(blue));
}

// A reader gives the colour that the video converter gives a texel at the picture's own size, clipped as an image would
// be. This one reads any picture.
struct AnyReader {
  const Source &s;

  __device__ float3 colorAt(int column, int row) const {
    const Components &p = s.planes;
    float share = p.chromaStep == 1 ? 1 : 0.5f;
    float chromaX = (column - p.chromaX) * share, chromaY = (row - p.chromaY) * share;
    float3 color = toRGB(s.color, 1, deinterlaced(component(p, 0), s.fix.fields, column, row),
                         blendFields(component(p, 1), s.fix.fields, chromaX, chromaY),
                         blendFields(component(p, 2), s.fix.fields, chromaX, chromaY));
    return s.fix.mapsColor ? toStandardRange(s.fix, color) : clipped(color.x, color.y, color.z);
  }
};

// This reader is several times faster, for what cameras and most files have: progressive NV12 in the standard range.
// Chroma lies at quarters of its samples, so Cb and Cr can be blended exactly, in the two halves of one integer.
struct NV12Reader {
  const Components &p;
  int quartersLeft, quartersUp, chromaWidth, chromaHeight;
  float lumaZero, lumaGain, chromaZero, crToRed, cbToBlue, crToGreen, cbToGreen;

  static __device__ bool reads(const Source &s) {
    const Components &p = s.planes;
    bool pairsAreAligned = ((size_t)p.first[1] | p.pitch) % 2 == 0;
    return !p.wide && p.chromaStep == 2 && pairsAreAligned && s.fix.fields == Progressive && !s.fix.mapsColor;
  }

  __device__ NV12Reader(const Components &p, const Color &c) : p(p) {
    const float blendedUnit = 16;
    quartersLeft = 2 * p.chromaX, quartersUp = 2 * p.chromaY;
    chromaWidth = (p.width + 1) / 2, chromaHeight = (p.height + 1) / 2;
    lumaZero = c.lumaZero, lumaGain = 1 / c.lumaRange, chromaZero = blendedUnit * c.chromaZero;
    float chromaGain = 2 / (blendedUnit * c.chromaRange), perGreen = 1 / (1 - c.red - c.blue);
    crToRed = (1 - c.red) * chromaGain, cbToBlue = (1 - c.blue) * chromaGain;
    crToGreen = -c.red * crToRed * perGreen, cbToGreen = -c.blue * cbToBlue * perGreen;
  }

  __device__ unsigned pairAt(int x, int y) const {
    const unsigned char *row = p.first[1] + (long long)inside(y, chromaHeight) * p.pitch;
    return __byte_perm(__ldg((const unsigned short *)row + inside(x, chromaWidth)), 0, 0x4140);
  }

  __device__ float3 colorAt(int column, int row) const {
    int x = 2 * column - quartersLeft, y = 2 * row - quartersUp;
    int left = x >> 2, top = y >> 2, across = x & 3, down = y & 3;
    unsigned pair = (4 - down) * ((4 - across) * pairAt(left, top) + across * pairAt(left + 1, top)) +
                    down * ((4 - across) * pairAt(left, top + 1) + across * pairAt(left + 1, top + 1));
    float cb = (pair & 0xffff) - chromaZero, cr = (pair >> 16) - chromaZero;
    float luma = (__ldg(p.first[0] + (long long)row * p.pitch + column) - lumaZero) * lumaGain;
    return clipped(luma + crToRed * cr, luma + crToGreen * cr + cbToGreen * cb, luma + cbToBlue * cb);
  }
};

// A Tent is the bilinear filter of one pixel along one axis. It covers the span's samples from first up to end.
struct Tent {
  float center, slope;
  int first, end;

  __device__ Tent(const Span &span, int pixel, bool antialias) {
    float ratio = (float)span.samples / span.pixels, radius = antialias ? fmaxf(ratio, 1) : 1;
    center = (pixel - span.firstPixel + 0.5f) * ratio - 0.5f;
    slope = 1 / radius;
    first = inside((int)floorf(center - radius) + 1, span.samples);
    end = inside((int)ceilf(center + radius) - 1, span.samples) + 1;
  }

  __device__ float weight(int sample) const { return fmaxf(1 - fabsf(sample - center) * slope, 0); }
};

// This turns a span of the upright picture, and a pixel along it, into those of the picture as it is stored.
__device__ void unflip(Span &span, int &pixel, int storedSamples) {
  span.firstSample = storedSamples - span.firstSample - span.samples;
  pixel = 2 * span.firstPixel + span.pixels - 1 - pixel;
}

// The samples are converted first and then blended, which is the order of a model's training pipeline.
template <typename Reader>
__device__ float3 resized(const Reader &reader, const Source &s, Span uprightAcross, Span uprightDown, bool antialias) {
  Span across = s.fix.transpose ? uprightDown : uprightAcross, down = s.fix.transpose ? uprightAcross : uprightDown;
  int column = s.fix.transpose ? Y : X, row = s.fix.transpose ? X : Y;
  if (s.fix.flipX) unflip(across, column, s.planes.width);
  if (s.fix.flipY) unflip(down, row, s.planes.height);
  Tent horizontal(across, column, antialias), vertical(down, row, antialias);
  float red = 0, green = 0, blue = 0, total = 0;
  for (int y = vertical.first; y < vertical.end; y++) {
    for (int x = horizontal.first; x < horizontal.end; x++) {
      float weight = horizontal.weight(x) * vertical.weight(y);
      float3 color = reader.colorAt(across.firstSample + x, down.firstSample + y);
      red += weight * color.x;
      green += weight * color.y;
      blue += weight * color.z;
      total += weight;
    }
  }
  return make_float3(red / total, green / total, blue / total);
}

__device__ bool covers(const Span &span, int pixel) {
  return pixel >= span.firstPixel && pixel < span.firstPixel + span.pixels;
}

extern "C" __global__ void to_row(void *row, Encoding e, Source source, Span across, Span down) {
  if (X >= e.width || Y >= e.height) return;
  float values[3] = {e.padding[0], e.padding[1], e.padding[2]};
  if (covers(across, X) && covers(down, Y)) {
    float3 color = NV12Reader::reads(source)
                       ? resized(NV12Reader(source.planes, source.color), source, across, down, e.antialias)
                       : resized(AnyReader{source}, source, across, down, e.antialias);
    values[0] = e.bgr ? color.z : color.x;
    values[1] = color.y;
    values[2] = e.bgr ? color.x : color.z;
  }
  for (int channel = 0; channel < 3; channel++) {
    float element = values[channel] * e.scale[channel] + e.bias[channel];
    int index = (Y * e.width + X) * e.pixelStride + channel * e.channelStride;
    if (e.element == Uint8) {
      ((unsigned char *)row)[index] = rintf(element);
    } else if (e.element == Float16) {
      ((unsigned short *)row)[index] = toHalf(element);
    } else {
      ((float *)row)[index] = element;
    }
  }
}
