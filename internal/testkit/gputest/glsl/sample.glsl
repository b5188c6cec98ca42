// Samples a texture at each probe. The file that includes this defines SAMPLER and FETCH.
layout(local_size_x = 1) in;

struct Probe {
  vec4 at, gradients;
  uvec4 result;
  float level;
};

layout(binding = 0) uniform SAMPLER image;
layout(binding = 1, std430) buffer Probes { Probe probes[]; };

#define AT(coordinates) textureLod(image, p.at.coordinates, p.level)

void main() {
  Probe p = probes[gl_GlobalInvocationID.x];
  probes[gl_GlobalInvocationID.x].result = FETCH;
}
