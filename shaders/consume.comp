#version 450

// The benchmark's consumer: it reads every texel of a frame into another image.
layout(local_size_x = 32, local_size_y = 8) in;
layout(binding = 0, rgba8) uniform readonly image2D frame;
layout(binding = 1, rgba8) uniform writeonly image2D result;

void main() {
  ivec2 at = ivec2(gl_GlobalInvocationID.xy);
  if (all(lessThan(at, imageSize(frame)))) imageStore(result, at, imageLoad(frame, at));
}
