#include "common.cuh"

// Returns how much of source texel s lies under target texel t, where the row is source * target long.
__device__ int overlap(int s, int t, int source, int target) {
  return min((s + 1) * target, (t + 1) * source) - max(s * target, t * source);
}

// Makes the next mip level. Averaging by area keeps a level of odd size from drifting.
extern "C" __global__ void halve(
    cudaSurfaceObject_t target, cudaSurfaceObject_t source, int source_width, int source_height) {
  int x = thread_x(), y = thread_y(), width = max(source_width / 2, 1), height = max(source_height / 2, 1);
  if (x >= width || y >= height) return;
  float rgb[3] = {};
  for (int sy = y * source_height / height; sy * height < (y + 1) * source_height; sy++) {
    for (int sx = x * source_width / width; sx * width < (x + 1) * source_width; sx++) {
      float weight = (float)overlap(sx, x, source_width, width) / source_width *
                     ((float)overlap(sy, y, source_height, height) / source_height) / 255;
      uchar4 texel = surf2Dread<uchar4>(source, 4 * sx, sy);
      rgb[0] += weight * texel.x;
      rgb[1] += weight * texel.y;
      rgb[2] += weight * texel.z;
    }
  }
  put_color(target, x, y, rgb);
}
