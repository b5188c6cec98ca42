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

// This is the colour that the video converter gives a texel at the picture's own size, clipped as an image would be.
__device__ float3 colorAt(const Source &s, int x, int y) {
  const Components &p = s.planes;
  int column = s.fix.transpose ? y : x, row = s.fix.transpose ? x : y;
  if (s.fix.flipX) column = p.width - 1 - column;
  if (s.fix.flipY) row = p.height - 1 - row;
  float share = p.chromaStep == 1 ? 1 : 0.5f;
  float chromaX = (column - p.chromaX) * share, chromaY = (row - p.chromaY) * share;
  float3 color = toRGB(s.color, 1, deinterlaced(component(p, 0), s.fix.fields, column, row),
                       blendFields(component(p, 1), s.fix.fields, chromaX, chromaY),
                       blendFields(component(p, 2), s.fix.fields, chromaX, chromaY));
  if (s.fix.mapsColor) return toStandardRange(s.fix, color);
  return make_float3(__saturatef(color.x), __saturatef(color.y), __saturatef(color.z));
}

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

// The samples are converted first and then blended, which is the order of a model's training pipeline.
__device__ float3 resized(const Source &source, const Span &across, const Span &down, bool antialias) {
  Tent horizontal(across, X, antialias), vertical(down, Y, antialias);
  float red = 0, green = 0, blue = 0, total = 0;
  for (int y = vertical.first; y < vertical.end; y++) {
    for (int x = horizontal.first; x < horizontal.end; x++) {
      float weight = horizontal.weight(x) * vertical.weight(y);
      float3 color = colorAt(source, across.firstSample + x, down.firstSample + y);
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
    float3 color = resized(source, across, down, e.antialias);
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
