#version 450
#extension GL_GOOGLE_include_directive : require
#include "view.glsl"

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

void main() {
  vec2 screen = 2 * uv - 1;
  color = develop(sky(normalize(vec3(half_height * vec2(aspect * screen.x, horizon - screen.y), 1))));
}
