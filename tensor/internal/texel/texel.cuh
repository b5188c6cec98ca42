// These functions read and write the texels of images and the elements of tensors, all as floats. The caller keeps
// each position within its image or tensor.

#define X (int)(blockIdx.x * blockDim.x + threadIdx.x)
#define Y (int)(blockIdx.y * blockDim.y + threadIdx.y)

// Type has the values of tensor.Type.
enum Type { UINT8 = 1, INT8, INT16, INT32, INT64, FLOAT16, BFLOAT16, FLOAT32, FLOAT64, BOOL };

enum Encoding { UNORM8, UNORM16, HALF, FLOAT };

// texel.go declares the same struct in Go.
struct Image {
  int width, height;
  int encoding;
  bool grey, blueFirst;
};

__device__ inline float widen(unsigned short bits) {
  float wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(bits));
  return wide;
}

__device__ inline unsigned short narrow(float wide) {
  unsigned short bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(wide));
  return bits;
}

// Saturating also turns NaN into 0.
__device__ inline unsigned toUnorm(float value, float largest) { return rintf(largest * __saturatef(value)); }

// The weights are those of BT.601, which Pillow and OpenCV use for grey too.
__device__ inline float luma(float4 color) { return 0.299f * color.x + 0.587f * color.y + 0.114f * color.z; }

__device__ inline float4 opaqueGrey(float value) { return make_float4(value, value, value, 1); }

__device__ inline float4 swapRedAndBlue(float4 color) { return make_float4(color.z, color.y, color.x, color.w); }

// A share of 0 gives the first value exactly, even beside one that is not finite.
__device__ inline float mix(float from, float to, float share) {
  return share == 0 ? from : (1 - share) * from + share * to;
}

__device__ inline float4 mix(float4 from, float4 to, float share) {
  return make_float4(mix(from.x, to.x, share), mix(from.y, to.y, share), mix(from.z, to.z, share),
                     mix(from.w, to.w, share));
}

// Taps are the two neighbours of a position along one side, and the share of the second.
struct Taps {
  int first, second;
  float share;
};

// The position counts edges, so the centre of the first pixel is 0.5. Beyond the outer centres, the edge repeats.
__device__ inline Taps tapsAt(float position, int pixels) {
  float centre = fminf(fmaxf(position - 0.5f, 0), pixels - 1);
  int first = centre;
  return {first, min(first + 1, pixels - 1), centre - first};
}

// read takes a column and a row, and gives a float or a float4.
template <class Read>
__device__ inline auto bilinear(Taps across, Taps down, Read read) {
  auto row = [&](int y) {
    auto first = read(across.first, y);
    return across.share == 0 ? first : mix(first, read(across.second, y), across.share);
  };
  auto upper = row(down.first);
  return down.share == 0 ? upper : mix(upper, row(down.second), down.share);
}

__device__ inline float decode16(const Image &image, unsigned short bits) {
  return image.encoding == HALF ? widen(bits) : bits / 65535.0f;
}

__device__ inline unsigned short encode16(const Image &image, float value) {
  return image.encoding == HALF ? narrow(value) : toUnorm(value, 65535);
}

// The result is red, green, blue and alpha, whatever the format.
__device__ inline float4 readTexel(cudaSurfaceObject_t surface, const Image &image, int x, int y) {
  if (image.encoding == UNORM8) {
    if (image.grey) return opaqueGrey(surf2Dread<unsigned char>(surface, x, y) / 255.0f);
    uchar4 t = surf2Dread<uchar4>(surface, 4 * x, y);
    float4 color = make_float4(t.x / 255.0f, t.y / 255.0f, t.z / 255.0f, t.w / 255.0f);
    return image.blueFirst ? swapRedAndBlue(color) : color;
  }
  if (image.encoding == FLOAT) {
    return image.grey ? opaqueGrey(surf2Dread<float>(surface, 4 * x, y)) : surf2Dread<float4>(surface, 16 * x, y);
  }
  if (image.grey) return opaqueGrey(decode16(image, surf2Dread<unsigned short>(surface, 2 * x, y)));
  ushort4 t = surf2Dread<ushort4>(surface, 8 * x, y);
  return make_float4(decode16(image, t.x), decode16(image, t.y), decode16(image, t.z), decode16(image, t.w));
}

// A colour that is grey already keeps its value exactly, which the rounding in luma would not ensure.
__device__ inline float toGrey(float4 color) {
  return color.x == color.y && color.y == color.z ? color.x : luma(color);
}

__device__ inline void writeTexel(cudaSurfaceObject_t surface, const Image &image, int x, int y, float4 color) {
  float4 c = image.blueFirst ? swapRedAndBlue(color) : color;
  if (image.grey && image.encoding == UNORM8) {
    surf2Dwrite((unsigned char)toUnorm(toGrey(c), 255), surface, x, y);
  } else if (image.grey && image.encoding == FLOAT) {
    surf2Dwrite(toGrey(c), surface, 4 * x, y);
  } else if (image.grey) {
    surf2Dwrite(encode16(image, toGrey(c)), surface, 2 * x, y);
  } else if (image.encoding == UNORM8) {
    uchar4 t = make_uchar4(toUnorm(c.x, 255), toUnorm(c.y, 255), toUnorm(c.z, 255), toUnorm(c.w, 255));
    surf2Dwrite(t, surface, 4 * x, y);
  } else if (image.encoding == FLOAT) {
    surf2Dwrite(c, surface, 16 * x, y);
  } else {
    ushort4 t = make_ushort4(encode16(image, c.x), encode16(image, c.y), encode16(image, c.z), encode16(image, c.w));
    surf2Dwrite(t, surface, 8 * x, y);
  }
}

// The type is UINT8, BOOL, FLOAT16, BFLOAT16 or FLOAT32.
__device__ inline float readElement(const void *elements, int type, long long index) {
  switch (type) {
    case FLOAT32: return ((const float *)elements)[index];
    case FLOAT16: return widen(((const unsigned short *)elements)[index]);
    case BFLOAT16: return __uint_as_float((unsigned)((const unsigned short *)elements)[index] << 16);
    default: return ((const unsigned char *)elements)[index];
  }
}
