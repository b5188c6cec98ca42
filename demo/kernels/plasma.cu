// Run ./run demo -kernel demo/kernels/plasma.cu, change something here, and save.
extern "C" __global__ void paint(cudaSurfaceObject_t image, int width, int height, float seconds) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  float u = 8.0f * (x - width / 2) / height, v = 8.0f * (y - height / 2) / height;
  float wave = sinf(u + seconds) + sinf(v - 0.7f * seconds) + sinf(1.5f * hypotf(u, v) - seconds);
  uchar4 color = make_uchar4(128 + 127 * sinf(wave), 128 + 127 * sinf(wave + 2), 128 + 127 * sinf(wave + 4), 255);
  // A surface counts x in bytes.
  surf2Dwrite(color, image, 4 * x, y);
}
