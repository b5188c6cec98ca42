#include "common.cuh"

// All lengths are in pixels of the window.
struct Lens {
  float x, y, radius;
  float left, top, width, height;  // where the picture lies
  float level;                     // the picture's mip level that has one texel a pixel
};

// Shows a picture magnified under a lens, and ever more blurred away from it.
extern "C" __global__ void lens(
    cudaSurfaceObject_t image, int width, int height, cudaTextureObject_t picture, Lens lens) {
  int x = thread_x(), y = thread_y();
  if (x >= width || y >= height) return;
  float dx = x + 0.5f - lens.x, dy = y + 0.5f - lens.y;
  float r = sqrtf(dx * dx + dy * dy) / lens.radius;
  float zoom = 0.5f + 0.5f * unit(r * r * r * r), blur = 3 * unit(0.6f * (r - 1));
  float u = (lens.x + dx * zoom - lens.left) / lens.width, v = (lens.y + dy * zoom - lens.top) / lens.height;

  float rgb[3] = {0.06f, 0.06f, 0.06f};
  if (u >= 0 && u <= 1 && v >= 0 && v <= 1) {
    // Four taps hide the blocks of a coarse level.
    float level = fmaxf(lens.level + log2f(zoom) + blur, 0), spread = 0.5f * (exp2f(blur) - 1);
    rgb[0] = rgb[1] = rgb[2] = 0;
    for (int tap = 0; tap < 4; tap++) {
      float4 texel = tex2DLod<float4>(picture, u + (tap & 1 ? spread : -spread) / lens.width,
                                      v + (tap & 2 ? spread : -spread) / lens.height, level);
      rgb[0] += 0.25f * texel.x;
      rgb[1] += 0.25f * texel.y;
      rgb[2] += 0.25f * texel.z;
    }
  }
  float rim = 0.8f * unit(2 - fabsf(r - 1) * lens.radius), shade = r > 1 ? 0.55f + 0.35f * unit(5 * (r - 1)) : 1;
  for (int i = 0; i < 3; i++) rgb[i] = rgb[i] * shade * (1 - rim) + rim;
  put_color(image, x, y, rgb);
}
