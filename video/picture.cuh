// These functions read the colours of a pitched picture, for the kernels of packages video and tensor/batch.
// convert.go and correct.go declare the same structs in Go.

#define X (int)(blockIdx.x * blockDim.x + threadIdx.x)
#define Y (int)(blockIdx.y * blockDim.y + threadIdx.y)

__device__ int inside(int value, int count) { return min(max(value, 0), count - 1); }

__device__ unsigned short toHalf(float value) {
  unsigned short half;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(value));
  return half;
}

// Samples are counted as stored: value = (sample - zero) / range.
struct Color {
  float red, blue;  // the shares of red and blue in luma
  float lumaZero, lumaRange, chromaZero, chromaRange;
};

// The samples are sums, which the share turns into means.
__device__ float3 toRGB(const Color &c, float share, float luma, float cb, float cr) {
  luma = (share * luma - c.lumaZero) / c.lumaRange;
  float b = luma + 2 * (1 - c.blue) * (share * cb - c.chromaZero) / c.chromaRange;
  float r = luma + 2 * (1 - c.red) * (share * cr - c.chromaZero) / c.chromaRange;
  return make_float3(r, (luma - c.red * r - c.blue * b) / (1 - c.red - c.blue), b);
}

// Components describes Y, Cb and Cr of a picture of any sampling.
struct Components {
  const unsigned char *first[3];
  int pitch, width, height, wide;
  int chromaStep;      // how many luma samples lie between two chroma samples, each way
  int chromaChannels;  // how many samples alternate in a row of chroma
  float chromaX, chromaY;
};

enum Fields { Progressive, TopFieldFirst, BottomFieldFirst };
enum Transfer { SDR, PQ, HLG };

struct Correction {
  int transpose, flipX, flipY;  // The flips are along the picture's axes, not the image's.
  int fields;
  int mapsColor, transfer;
  float toBT709[3][3];
};

// A Component is Y, Cb or Cr alone.
struct Component {
  const unsigned char *first;
  int pitch, width, height, wide, channels;
};

__device__ Component component(const Components &p, int index) {
  int step = index ? p.chromaStep : 1, channels = index ? p.chromaChannels : 1;
  return {p.first[index], p.pitch, (p.width + step - 1) / step, (p.height + step - 1) / step, p.wide, channels};
}

__device__ int stored(const Component &c, int x, int y) {
  const unsigned char *row = c.first + (long long)inside(y, c.height) * c.pitch;
  x = inside(x, c.width) * c.channels;
  return c.wide ? ((const unsigned short *)row)[x] : row[x];
}

// The rows of chroma alternate between the fields, as those of luma do.
__device__ int deinterlaced(const Component &c, int fields, int x, int y) {
  y = inside(y, c.height);
  int own = stored(c, x, y);
  if (fields == Progressive || (y & 1) == (fields == BottomFieldFirst)) return own;
  int above = stored(c, x, y > 0 ? y - 1 : y + 1), below = stored(c, x, y + 1 < c.height ? y + 1 : y - 1);
  return min(max(own, min(above, below)), max(above, below));
}

__device__ float blendFields(const Component &c, int fields, float x, float y) {
  int left = floorf(x), top = floorf(y);
  float across = x - left, down = y - top, sum = 0;
  for (int i = 0; i < 4; i++) {
    float weight = (i & 1 ? across : 1 - across) * (i & 2 ? down : 1 - down);
    if (weight != 0) sum += weight * deinterlaced(c, fields, left + (i & 1), top + (i >> 1));
  }
  return sum;
}

// Light is in cd/m2. White in the result is the reference white of BT.2408.
constexpr float sourcePeak = 1000, targetPeak = 203, displayGamma = 2.4f;

// These are the constants of PQ in BT.2100.
constexpr float m1 = 2610.0f / 16384, m2 = 2523.0f / 32, c1 = 3424.0f / 4096, c2 = 2413.0f / 128, c3 = 2392.0f / 128;

// These are PQ's signals for the two peaks.
constexpr float sourcePeakSignal = 0.7518271f, targetPeakSignal = 0.5806889f;

__device__ float fromPQ(float signal) {
  float root = powf(signal, 1 / m2);
  return 10000 * powf(fmaxf(root - c1, 0) / (c2 - c3 * root), 1 / m1);
}

__device__ float toPQ(float light) {
  float power = powf(light / 10000, m1);
  return powf((c1 + c2 * power) / (1 + c3 * power), m2);
}

// This is the inverse of HLG's OETF in BT.2100.
__device__ float fromHLG(float signal) {
  const float a = 0.17883277f, b = 0.28466892f, c = 0.55991073f;
  return signal <= 0.5f ? signal * signal / 3 : (expf((signal - c) / a) + b) / 12;
}

// This is the EETF of BT.2390, with black at 0. It leaves light as it is up to a knee, and then follows a spline.
__device__ float compress(float light) {
  const float top = targetPeakSignal / sourcePeakSignal, knee = 1.5f * top - 0.5f;
  float t = (fminf(toPQ(light) / sourcePeakSignal, 1) - knee) / (1 - knee);
  if (t <= 0) return light;
  float t2 = t * t, t3 = t2 * t;
  float spline = (2 * t3 - 3 * t2 + 1) * knee + (t3 - 2 * t2 + t) * (1 - knee) + (3 * t2 - 2 * t3) * top;
  return fromPQ(spline * sourcePeakSignal);
}

__device__ float3 toLight(int transfer, float3 color) {
  float r = __saturatef(color.x), g = __saturatef(color.y), b = __saturatef(color.z);
  if (transfer == PQ) return make_float3(fromPQ(r), fromPQ(g), fromPQ(b));
  float gain = targetPeak;
  if (transfer == HLG) {
    r = fromHLG(r), g = fromHLG(g), b = fromHLG(b);
    gain = sourcePeak * powf(0.2627f * r + 0.6780f * g + 0.0593f * b, 0.2f);  // The OOTF has a gamma of 1.2.
  } else {
    r = powf(r, displayGamma), g = powf(g, displayGamma), b = powf(b, displayGamma);
  }
  return make_float3(gain * r, gain * g, gain * b);
}

// A colour that BT.709 lacks is clipped. The result is for a display that follows BT.1886, as other video is.
__device__ float3 toStandardRange(const Correction &fix, float3 color) {
  float3 light = toLight(fix.transfer, color);
  float rgb[3];
  for (int i = 0; i < 3; i++) {
    rgb[i] = fmaxf(fix.toBT709[i][0] * light.x + fix.toBT709[i][1] * light.y + fix.toBT709[i][2] * light.z, 0);
  }
  float largest = fmaxf(rgb[0], fmaxf(rgb[1], rgb[2])), gain = 1 / targetPeak;
  if (fix.transfer != SDR && largest > 0) gain *= compress(largest) / largest;
  for (int i = 0; i < 3; i++) rgb[i] = powf(__saturatef(gain * rgb[i]), 1 / displayGamma);
  return make_float3(rgb[0], rgb[1], rgb[2]);
}
