#version 450
#include <fanout/graph.glsl>
#include "pcg.glsl"

layout(std430) writeonly buffer Answer { uint answer; };

#pragma node First thread entry
#pragma output First -> Second max(1)
void First(uint seed) {
    fanout_send(Second, pcg(seed));
}

#pragma node Second thread
#pragma output Second -> Third max(1)
void Second(uint value) {
    fanout_send(Third, pcg(value + 1));
}

#pragma node Third thread
void Third(uint value) {
    answer = pcg(value + 2);
}
