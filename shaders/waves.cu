#include "common.cuh"

struct Wave {
  float dx, dz;  // its direction
  float number, amplitude, phase;
};

struct Sea {
  Wave waves[32];
  float spread;  // the grid's half width at distance 1
};

struct Vertex {
  float position[3], normal[3];
};

// Moves a grid by a sum of Gerstner waves. The grid fans out from the eye, far rows first, so that
// its cells are about even on the screen and it draws back to front.
extern "C" __global__ void waves(Vertex *vertices, int columns, int rows, Sea sea) {
  int column = thread_x(), row = thread_y();
  if (column >= columns || row >= rows) return;
  float nearness = 0.04f + (float)row / rows;
  float z = 4 / (nearness * nearness), x = (2.0f * column / (columns - 1) - 1) * sea.spread * z;
  float cell = 2 * z / (nearness * rows);

  Vertex vertex = {{x, 0, z}, {0, 1, 0}};
  for (Wave wave : sea.waves) {
    // A wave too short for the cells here would only flicker.
    float amplitude = wave.amplitude * unit(1.5f - 0.25f * wave.number * cell);
    float angle = wave.number * (wave.dx * x + wave.dz * z) + wave.phase;
    float rise = amplitude * sinf(angle), push = amplitude * cosf(angle);
    vertex.position[0] += wave.dx * push;
    vertex.position[1] += rise;
    vertex.position[2] += wave.dz * push;
    vertex.normal[0] -= wave.dx * wave.number * push;
    vertex.normal[1] -= wave.number * rise;
    vertex.normal[2] -= wave.dz * wave.number * push;
  }
  vertices[row * columns + column] = vertex;
}
