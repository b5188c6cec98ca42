// The benchmark's kernel. Each texel is x | y << 12 | frame << 24, and a thread writes four of them,
// which is twice as fast as one. The width is a multiple of 4.
extern "C" __global__ void paint(cudaSurfaceObject_t image, int width, int height, unsigned frame) {
  int x = 4 * (blockIdx.x * blockDim.x + threadIdx.x), y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  unsigned first = x | y << 12 | frame << 24;
  surf2Dwrite(make_uint4(first, first + 1, first + 2, first + 3), image, 4 * x, y);
}
