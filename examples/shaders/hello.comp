#version 450
#include <fanout/threads.glsl>
#pragma kernel Paint size(8, 8)

layout(rgba8) uniform image2D canvas;
layout(push_constant) uniform Settings { vec4 colour; };

void Paint() {
    if (fanout_in_bounds()) {
        imageStore(canvas, ivec2(gl_GlobalInvocationID.xy), colour);
    }
}
