// Kernels for the tests. kernels.go has their twins for the stand-in driver.

__device__ void pause(unsigned microseconds) {
  unsigned long long start, now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do {
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  } while (now - start < microseconds * 1000ull);
}

__device__ unsigned texel(int x, int y, unsigned frame) { return x | y << 12 | frame << 24; }

#define X (int)(blockIdx.x * blockDim.x + threadIdx.x)
#define Y (int)(blockIdx.y * blockDim.y + threadIdx.y)

// The lower half is written late, so a reader that does not wait sees two frames mixed.
extern "C" __global__ void pattern(cudaSurfaceObject_t image, int width, int height, unsigned frame, unsigned microseconds) {
  if (X >= width || Y >= height) return;
  if (microseconds && Y >= height / 2) pause(microseconds);
  surf2Dwrite(texel(X, Y, frame), image, 4 * X, Y);
}

// Four texels a thread; the width is a multiple of 4.
extern "C" __global__ void pattern_wide(cudaSurfaceObject_t image, int width, int height, unsigned frame) {
  int x = 4 * X;
  if (x >= width || Y >= height) return;
  uint4 four = {texel(x, Y, frame), texel(x + 1, Y, frame), texel(x + 2, Y, frame), texel(x + 3, Y, frame)};
  surf2Dwrite(four, image, 4 * x, Y);
}

extern "C" __global__ void increment(unsigned *words, int count, unsigned microseconds) {
  if (X >= count) return;
  unsigned word = words[X];
  if (microseconds) pause(microseconds);
  words[X] = word + 1;
}

// A trap, not a bad address: after a page fault an H200 hangs on drawing, in other processes too.
extern "C" __global__ void crash(unsigned microseconds) {
  pause(microseconds);
  asm volatile("trap;");
}

extern "C" __global__ void sample(float4 *out, cudaTextureObject_t texture, float u, float v, float level) {
  *out = tex2DLod<float4>(texture, u, v, level);
}

extern "C" __global__ void sample_integers(uint4 *out, cudaTextureObject_t texture, float u, float v) {
  *out = tex2D<uint4>(texture, u, v);
}

struct Mixed {
  char tag;
  double weight;
  const int *values;
  short pair[2];
};

extern "C" __global__ void weigh(double *out, signed char small, Mixed mixed, bool negate, float scale, long long big) {
  double sum = small + mixed.tag + mixed.weight + mixed.values[1] + mixed.pair[1] + big;
  *out = (negate ? -sum : sum) * scale;
}

extern "C" __global__ void last_shared_word(unsigned *out, int words) {
  extern __shared__ volatile unsigned block[];
  block[words - 1] = words;
  *out = block[words - 1];
}

__device__ unsigned counter;

extern "C" __global__ void count() { counter++; }

extern "C" __global__ void read_count(unsigned *out) { *out = counter; }
