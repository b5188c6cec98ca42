#version 450
#extension GL_GOOGLE_include_directive : require
#define SAMPLER isampler2D
#define FETCH uvec4(AT(xy))
#include "sample.glsl"
