// Each kernel has a Go twin in demo/internal/scene that does the same sums in the same order.

__device__ inline int thread_x() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ inline int thread_y() { return blockIdx.y * blockDim.y + threadIdx.y; }

__device__ inline float unit(float v) { return fminf(fmaxf(v, 0), 1); }

// A surface counts x in bytes.
__device__ inline void put_color(cudaSurfaceObject_t image, int x, int y, const float rgb[3]) {
  uchar4 texel = make_uchar4(unit(rgb[0]) * 255 + 0.5f, unit(rgb[1]) * 255 + 0.5f, unit(rgb[2]) * 255 + 0.5f, 255);
  surf2Dwrite(texel, image, 4 * x, y);
}
