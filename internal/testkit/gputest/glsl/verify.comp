#version 450

// Counts a frame, and the texels of it that differ from the test pattern of that number.
layout(local_size_x = 32, local_size_y = 8) in;
layout(binding = 0, rgba8) uniform readonly image2D frame;
layout(binding = 1, std430) buffer Tally { uint frames, wrong; };
layout(push_constant) uniform Push { uint number; };

void main() {
  uvec2 at = gl_GlobalInvocationID.xy;
  if (at == uvec2(0)) atomicAdd(frames, 1);
  if (packUnorm4x8(imageLoad(frame, ivec2(at))) != (at.x | at.y << 12 | number << 24)) atomicAdd(wrong, 1);
}
