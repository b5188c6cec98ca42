#version 450

// Draws the test pattern of frame 1.
layout(location = 0) out vec4 color;

void main() {
  uvec2 at = uvec2(gl_FragCoord.xy);
  color = unpackUnorm4x8(at.x | at.y << 12 | 1u << 24);
}
