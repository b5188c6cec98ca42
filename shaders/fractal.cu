#include "common.cuh"

struct Julia {
  float cx, cy;          // the set's constant
  float step_x, step_y;  // one pixel to the right, in the complex plane
  float hue;
};

// Draws a Julia set that glows by the estimated distance to it.
extern "C" __global__ void fractal(cudaSurfaceObject_t image, int width, int height, Julia julia) {
  int x = thread_x(), y = thread_y();
  if (x >= width || y >= height) return;
  float px = x - 0.5f * width, py = y - 0.5f * height;
  float zx = px * julia.step_x - py * julia.step_y, zy = px * julia.step_y + py * julia.step_x;

  const int limit = 200;
  float norm = zx * zx + zy * zy, slope = 1, nearest = 4;  // all three are squares
  int n = 0;
  for (; n < limit && norm < 1024; n++) {
    slope = fminf(4 * norm * slope, 1e30f);
    float next = zx * zx - zy * zy + julia.cx;
    zy = 2 * zx * zy + julia.cy;
    zx = next;
    norm = zx * zx + zy * zy;
    nearest = fminf(nearest, norm);
  }

  float tone = julia.hue + 7.8f + 5 * sqrtf(nearest), glow = 0.72f, edge = 0.1f;
  if (n < limit) {
    float distance = sqrtf(norm / slope) * log2f(norm);
    tone = julia.hue + 0.55f * sqrtf(n + 4 - log2f(log2f(norm)));
    glow = 0.72f / (1 + 7 * distance);
    edge = 0.26f / (1 + 600 * distance);
  }
  float rgb[3];
  for (int i = 0; i < 3; i++) rgb[i] = glow * (0.5f + 0.5f * cosf(tone + 0.9f * i)) + edge;
  put_color(image, x, y, rgb);
}
