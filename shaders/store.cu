// The shapes are in the order of VkImageViewType.
enum Shape { Line, Plane, Volume, Cube, Lines, Planes, Cubes };

// Stores rows without padding through a surface of any shape, a byte a thread.
extern "C" __global__ void store(
    cudaSurfaceObject_t image, int shape, const unsigned char *source, int rowBytes, int rows, int slices) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rowBytes * rows * slices) return;
  int x = i % rowBytes, y = i / rowBytes % rows, z = i / rowBytes / rows;
  unsigned char byte = source[i];
  switch (shape) {
    case Line: return surf1Dwrite(byte, image, x);
    case Plane: return surf2Dwrite(byte, image, x, y);
    case Volume: return surf3Dwrite(byte, image, x, y, z);
    case Cube: return surfCubemapwrite(byte, image, x, y, z);
    case Lines: return surf1DLayeredwrite(byte, image, x, z);
    case Planes: return surf2DLayeredwrite(byte, image, x, y, z);
    case Cubes: return surfCubemapLayeredwrite(byte, image, x, y, z);
  }
}
