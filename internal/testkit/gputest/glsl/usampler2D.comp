#version 450
#extension GL_GOOGLE_include_directive : require
#define SAMPLER usampler2D
#define FETCH AT(xy)
#include "sample.glsl"
