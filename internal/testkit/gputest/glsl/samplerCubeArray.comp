#version 450
#extension GL_GOOGLE_include_directive : require
#define SAMPLER samplerCubeArray
#define FETCH floatBitsToUint(AT(xyzw))
#include "sample.glsl"
