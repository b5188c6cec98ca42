#version 450
#extension GL_GOOGLE_include_directive : require
#define SAMPLER sampler2D
#define FETCH floatBitsToUint(p.gradients.x != 0 ? textureGrad(image, p.at.xy, p.gradients.xy, p.gradients.zw) : AT(xy))
#include "sample.glsl"
