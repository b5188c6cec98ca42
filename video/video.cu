// These kernels convert between pitched pictures and images. convert.go declares the same struct in Go.

#include "picture.cuh"

// A Picture is 4:2:0.
struct Picture {
  unsigned char *luma, *chroma;
  int pitch, width, height;
  int wide;                // 1 if a sample has 16 bits, and 0 if it has 8
  float chromaX, chromaY;  // where the first chroma sample is, in luma samples from the first one
};

enum Texel { RGBA8, BGRA8, RGBA16F };

// A plane has 1 or 2 channels. A position outside the picture gives the nearest edge, and never the padding.
__device__ int sample(const Picture &p, int channels, int x, int y, int channel) {
  x = inside(x, (p.width + channels - 1) / channels) * channels + channel;
  y = inside(y, (p.height + channels - 1) / channels);
  const unsigned char *row = (channels == 1 ? p.luma : p.chroma) + (long long)y * p.pitch;
  return p.wide ? ((const unsigned short *)row)[x] : row[x];
}

__device__ float blend(const Picture &p, int channels, float x, float y, int channel) {
  int left = floorf(x), top = floorf(y);
  float across = x - left, down = y - top, sum = 0;
  for (int i = 0; i < 4; i++) {
    float weight = (i & 1 ? across : 1 - across) * (i & 2 ? down : 1 - down);
    if (weight != 0) sum += weight * sample(p, channels, left + (i & 1), top + (i >> 1), channel);
  }
  return sum;
}

__device__ float fromHalf(unsigned short half) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(half));
  return value;
}

__device__ unsigned char toByte(float value) { return rintf(255 * __saturatef(value)); }

// One bilinear tap covers two samples each way, so a greater reduction takes the mean of several.
__device__ int taps(float ratio) { return min((int)ceilf(ratio / 2), 8); }

__device__ void writeColor(cudaSurfaceObject_t image, int texel, float3 color) {
  float r = color.x, g = color.y, b = color.z;
  if (texel == RGBA16F) {
    surf2Dwrite(make_ushort4(toHalf(r), toHalf(g), toHalf(b), toHalf(1)), image, 8 * X, Y);
  } else {
    uchar4 bytes = make_uchar4(toByte(texel == BGRA8 ? b : r), toByte(g), toByte(texel == BGRA8 ? r : b), 255);
    surf2Dwrite(bytes, image, 4 * X, Y);
  }
}

// This is to_corrected_rgba for the commonest case, 4:2:0 with nothing to correct, whose layout the compiler knows.
extern "C" __global__ void to_rgba(cudaSurfaceObject_t image, int width, int height, int texel, Picture p, Color c) {
  if (X >= width || Y >= height) return;
  float ratioX = (float)p.width / width, ratioY = (float)p.height / height, luma = 0, cb = 0, cr = 0;
  int across = taps(ratioX), down = taps(ratioY);
  for (int j = 0; j < down; j++) {
    for (int i = 0; i < across; i++) {
      float x = (X + (i + 0.5f) / across) * ratioX - 0.5f;
      float y = (Y + (j + 0.5f) / down) * ratioY - 0.5f;
      luma += blend(p, 1, x, y, 0);
      x = (x - p.chromaX) / 2, y = (y - p.chromaY) / 2;
      cb += blend(p, 2, x, y, 0);
      cr += blend(p, 2, x, y, 1);
    }
  }
  writeColor(image, texel, toRGB(c, 1.0f / (across * down), luma, cb, cr));
}

// A thread copies one pair of chroma samples and their four luma samples. An 8-bit picture needs 8-bit planes.
extern "C" __global__ void to_planes(cudaSurfaceObject_t luma, cudaSurfaceObject_t chroma, Picture p) {
  if (2 * X >= p.width || 2 * Y >= p.height) return;
  for (int row = 0; row < 3; row++) {  // Rows 0 and 1 are luma, and row 2 is chroma.
    int y = row < 2 ? 2 * Y + row : Y;
    int first = row < 2 ? sample(p, 1, 2 * X, y, 0) : sample(p, 2, X, y, 0);
    int second = row < 2 ? sample(p, 1, 2 * X + 1, y, 0) : sample(p, 2, X, y, 1);
    if (p.wide) {
      surf2Dwrite(make_ushort2(first, second), row < 2 ? luma : chroma, 4 * X, y);
    } else {
      surf2Dwrite(make_uchar2(first, second), row < 2 ? luma : chroma, 2 * X, y);
    }
  }
}

__device__ float3 readColor(cudaSurfaceObject_t image, int texel, const Picture &p, int x, int y) {
  x = inside(x, p.width), y = inside(y, p.height);
  if (texel == RGBA16F) {
    ushort4 t = surf2Dread<ushort4>(image, 8 * x, y);
    return make_float3(fromHalf(t.x), fromHalf(t.y), fromHalf(t.z));
  }
  uchar4 t = surf2Dread<uchar4>(image, 4 * x, y);
  return make_float3((texel == BGRA8 ? t.z : t.x) / 255.0f, t.y / 255.0f, (texel == BGRA8 ? t.x : t.z) / 255.0f);
}

// A thread writes one pair of chroma samples and their four luma samples, in 8 bits. Chroma is the mean over
// a square of two texels by two, centred on the chroma sample's position.
extern "C" __global__ void from_rgba(cudaSurfaceObject_t image, int texel, Picture p, Color c) {
  if (2 * X >= p.width || 2 * Y >= p.height) return;
  float blue = 0, red = 0;
  for (int i = 0; i < 9; i++) {
    int dx = i % 3 - 1, dy = i / 3 - 1;
    int x = 2 * X + dx, y = 2 * Y + dy;
    float3 color = readColor(image, texel, p, x, y);
    float luma = c.red * color.x + (1 - c.red - c.blue) * color.y + c.blue * color.z;
    float weight = __saturatef(1.5f - fabsf(dx - p.chromaX)) * __saturatef(1.5f - fabsf(dy - p.chromaY)) / 4;
    blue += weight * (color.z - luma);
    red += weight * (color.x - luma);
    if (dx >= 0 && dy >= 0 && x < p.width && y < p.height) {
      p.luma[(long long)y * p.pitch + x] = toByte((c.lumaZero + luma * c.lumaRange) / 255);
    }
  }
  unsigned char *pair = p.chroma + (long long)Y * p.pitch + 2 * X;
  pair[0] = toByte((c.chromaZero + blue / (2 * (1 - c.blue)) * c.chromaRange) / 255);
  pair[1] = toByte((c.chromaZero + red / (2 * (1 - c.red)) * c.chromaRange) / 255);
}

extern "C" __global__ void to_corrected_rgba(
    cudaSurfaceObject_t image, int width, int height, int texel, Components p, Color c, Correction fix) {
  if (X >= width || Y >= height) return;
  // These are the image's size and this thread's texel, along the picture's axes.
  int columns = fix.transpose ? height : width, rows = fix.transpose ? width : height;
  int column = fix.transpose ? Y : X, row = fix.transpose ? X : Y;
  if (fix.flipX) column = columns - 1 - column;
  if (fix.flipY) row = rows - 1 - row;
  float ratioX = (float)p.width / columns, ratioY = (float)p.height / rows, luma = 0, cb = 0, cr = 0;
  int across = taps(ratioX), down = taps(ratioY);
  Component lumas = component(p, 0), blues = component(p, 1), reds = component(p, 2);
  for (int j = 0; j < down; j++) {
    for (int i = 0; i < across; i++) {
      float x = (column + (i + 0.5f) / across) * ratioX - 0.5f;
      float y = (row + (j + 0.5f) / down) * ratioY - 0.5f;
      luma += blendFields(lumas, fix.fields, x, y);
      x = (x - p.chromaX) / p.chromaStep, y = (y - p.chromaY) / p.chromaStep;
      cb += blendFields(blues, fix.fields, x, y);
      cr += blendFields(reds, fix.fields, x, y);
    }
  }
  float3 color = toRGB(c, 1.0f / (across * down), luma, cb, cr);
  writeColor(image, texel, fix.mapsColor ? toStandardRange(fix, color) : color);
}

// A thread copies Y, Cb and Cr of a 4:4:4 picture into one texel of an image that has the picture's size.
extern "C" __global__ void to_texels(cudaSurfaceObject_t image, Components p) {
  if (X >= p.width || Y >= p.height) return;
  int luma = stored(component(p, 0), X, Y), cb = stored(component(p, 1), X, Y), cr = stored(component(p, 2), X, Y);
  if (p.wide) {
    surf2Dwrite(make_ushort4(luma, cb, cr, 65535), image, 8 * X, Y);
  } else {
    surf2Dwrite(make_uchar4(luma, cb, cr, 255), image, 4 * X, Y);
  }
}
