// The kernels that run once for each pixel.
#version 450
#include <fanout/threads.glsl>
#include "mandelbrot.glsl"

layout(rgba8) uniform image2D picture;

#pragma kernel BruteForce size(8, 8)
void BruteForce() {
    store_dwell(gl_GlobalInvocationID.xy, dwell_of(gl_GlobalInvocationID.xy));
}

#pragma kernel Shade size(8, 8)
void Shade() {
    if (!fanout_in_bounds()) return;
    uint dwell = dwells[gl_GlobalInvocationID.y * pixels.x + gl_GlobalInvocationID.x];
    vec3 wave = 0.5 - 0.5 * cos(1.2 * log(1.0 + float(dwell)) + vec3(-2.3, -1.8, -1.0));
    imageStore(picture, ivec2(gl_GlobalInvocationID.xy), vec4(dwell == most_iterations ? vec3(0.0) : 0.005 + 0.995 * wave * wave, 1.0));
}
