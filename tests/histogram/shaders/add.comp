#version 450
#pragma kernel AddBoth size(64)
#pragma kernel AddWrongType size(1)

#define FANOUT_HISTOGRAM heat
#include <fanout/histogram.glsl>
#define FANOUT_HISTOGRAM numbers
#include <fanout/histogram.glsl>

void AddBoth() {
    int index = int(gl_GlobalInvocationID.x);
    heat_add(vec2(index % 4, index / 64));
    numbers_add(index - 100);
}

void AddWrongType() {
    numbers_add(1.0);
}
