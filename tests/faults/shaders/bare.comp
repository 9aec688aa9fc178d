#version 450
#include <fanout/graph.glsl>

// A graph with a second set makes no pipeline of its own until it runs.

layout(std430, set = 1) buffer Total { uint total; };

#pragma node Add thread entry
void Add(uint number) { atomicAdd(total, number); }
