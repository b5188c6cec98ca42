#version 450
#extension GL_GOOGLE_include_directive : require
#define SAMPLER sampler1DArray
#define FETCH floatBitsToUint(AT(xy))
#include "sample.glsl"
