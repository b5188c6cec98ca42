#version 450
#extension GL_GOOGLE_include_directive : require
#include "view.glsl"

layout(location = 0) in vec3 place;
layout(location = 1) in vec3 facing;
layout(location = 0) out vec4 color;

void main() {
  vec3 ray = normalize(place - eye), normal = normalize(facing), mirrored = reflect(ray, normal);
  mirrored.y = abs(mirrored.y);
  float fresnel = 0.03 + 0.8 * pow(1 - clamp(-dot(ray, normal), 0, 1), 5);
  // Light comes through the crests.
  vec3 body = vec3(0.002, 0.014, 0.035) + vec3(0.005, 0.09, 0.085) * smoothstep(-0.4, 1.3, place.y);
  vec3 haze = sky(normalize(vec3(ray.x, 0, ray.z)));
  color = develop(mix(0.8 * haze, mix(body, sky(mirrored), fresnel), exp(-0.001 * place.z)));
}
