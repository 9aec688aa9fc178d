#version 450
// Three dependent steps of one record. Each sends at most one, so the host knows every grid.
#include "pcg.glsl"

layout(binding = 0, std430) writeonly buffer Answer { uint answer; };
layout(binding = 1, std430) buffer Queue { uint queue[2]; };
layout(push_constant) uniform Entry { uint seed; };

#pragma kernel First size(1)
void First() {
    queue[0] = pcg(seed);
}

#pragma kernel Second size(1)
void Second() {
    queue[1] = pcg(queue[0] + 1);
}

#pragma kernel Third size(1)
void Third() {
    answer = pcg(queue[1] + 2);
}
