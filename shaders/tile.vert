#version 450

// A rectangle, as a strip of four corners. Its centre and size are shares of the screen.
layout(push_constant) uniform Place { vec2 center, size; };
layout(location = 0) out vec2 uv;

void main() {
  uv = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1);
  gl_Position = vec4(2 * (center + (uv - 0.5) * size) - 1, 0, 1);
}
