#version 450
#extension GL_GOOGLE_include_directive : require
#define SAMPLER sampler3D
#define FETCH floatBitsToUint(AT(xyz))
#include "sample.glsl"
