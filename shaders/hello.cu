// Fills a square RGBA8 image with a gradient: red rises to the right and green downwards.
extern "C" __global__ void hello(cudaSurfaceObject_t image, int size) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < size && y < size) {
    surf2Dwrite(make_uchar4(256 * x / size, 256 * y / size, 160, 255), image, 4 * x, y);
  }
}
