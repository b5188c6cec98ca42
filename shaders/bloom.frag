#version 450

layout(binding = 0) uniform sampler2D frame;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

// Adds a glow from the coarser mip levels, and shows four of them along the bottom.
void main() {
  vec3 rgb = textureLod(frame, uv, 0).rgb;
  for (int level = 2; level <= 6; level += 2) {
    vec2 apart = 0.5 * exp2(level) / textureSize(frame, 0);
    vec3 blurred = textureLod(frame, uv + apart, level).rgb + textureLod(frame, uv - apart, level).rgb;
    rgb += 0.035 * blurred * blurred;
  }
  for (int i = 0; i < 4; i++) {
    vec2 inset = (uv - vec2(0.012 + 0.087 * i, 0.9)) / 0.08;
    if (inset == clamp(inset, 0, 1)) rgb = 0.06 + textureLod(frame, inset, 3 + i).rgb;
  }
  color = vec4(rgb, 1);
}
