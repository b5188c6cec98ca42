#version 450

layout(location = 0) out vec2 uv;

// One triangle that covers the screen.
void main() {
  uv = 2 * vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1);
  gl_Position = vec4(2 * uv - 1, 0, 1);
}
