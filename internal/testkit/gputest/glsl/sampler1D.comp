#version 450
#extension GL_GOOGLE_include_directive : require
#define SAMPLER sampler1D
#define FETCH floatBitsToUint(AT(x))
#include "sample.glsl"
