#include "common.cuh"

// Returns the top byte of a sample, from 0 to 1.
__device__ float sample(const unsigned char *plane, int pitch, int bytes, int x, int y) {
  return plane[y * pitch + x * bytes + bytes - 1] / 255.0f;
}

// Reads the decoder's planes, and makes the picture's edges glow in its own colours.
extern "C" __global__ void neon(
    cudaSurfaceObject_t image, const unsigned char *luma, const unsigned char *chroma,
    int pitch, int width, int height, int bytes) {
  int x = thread_x(), y = thread_y();
  if (x >= width || y >= height) return;
  float across = 0, down = 0;
  for (int i = 0; i < 9; i++) {
    int dx = i % 3 - 1, dy = i / 3 - 1;
    float value = sample(luma, pitch, bytes, min(max(x + dx, 0), width - 1), min(max(y + dy, 0), height - 1));
    across += dx * (2 - abs(dy)) * value, down += dy * (2 - abs(dx)) * value;
  }
  float glow = unit(3 * hypotf(across, down)), ground = 0.15f * sample(luma, pitch, bytes, x, y);
  float blue = sample(chroma, pitch, bytes, x & ~1, y / 2) - 0.5f;
  float red = sample(chroma, pitch, bytes, x | 1, y / 2) - 0.5f;
  float rgb[3] = {
      ground + glow * (0.5f + 5 * red),
      ground + glow * (0.8f - 2 * red - blue),
      ground + glow * (0.9f + 5 * blue),
  };
  put_color(image, x, y, rgb);
}
