#version 450
#include <fanout/stats.glsl>

layout(std430) readonly buffer Source { uint source[]; };
layout(std430) writeonly buffer Target { uint target[]; };
layout(push_constant) uniform Frame { uint frame; };

#pragma kernel Stamp size(1)
void Stamp() {
    target[0] = frame;
    target[1] = source[0];
    stats_gauge(0, frame);
}
