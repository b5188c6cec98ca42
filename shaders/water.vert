#version 450
#extension GL_GOOGLE_include_directive : require
#include "view.glsl"

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 0) out vec3 place;
layout(location = 1) out vec3 facing;

void main() {
  place = position;
  facing = normal;
  vec3 seen = position - eye;
  gl_Position = vec4(seen.x / (half_height * aspect), horizon * seen.z - seen.y / half_height, 0.5 * seen.z, seen.z);
}
