// Widens the extents in the header to hold every finite sample, for automatic ranges.
#version 450
#extension GL_EXT_samplerless_texture_functions : require
#pragma kernel Packed function(main) define(PACKED = 1)
#pragma kernel Strided function(main) define(STRIDED = 1)
#pragma kernel FloatImage function(main) define(TEXTURE = texture2D)
#pragma kernel IntImage function(main) define(TEXTURE = itexture2D)
#pragma kernel UintImage function(main) define(TEXTURE = utexture2D)
#include "common.glsl"
#include "job.glsl"
#include "sources.glsl"

shared uint group_extents[4];

void main() {
    uint index = gl_LocalInvocationIndex;
    if (index < 4u) group_extents[index] = 0u;
    barrier();

    // In the order of the header's words.
    uvec4 extents = uvec4(0u);
    uvec2 blocks = begin_job();
    for (uint block = blocks.x; block < blocks.y; block++) {
        request_batch(block);
        uint present = receive_batch(block);
        FOR_BATCH(slot) {
            uvec2 bits = uvec2(samples[slot].x, samples[slot][DIMENSIONS - 1u]);
            bool is_finite = fanout_is_finite(SAMPLE_TYPE, bits.x) && fanout_is_finite(SAMPLE_TYPE, bits.y);
            uvec2 keys = uvec2(fanout_sample_key(SAMPLE_TYPE, bits.x), fanout_sample_key(SAMPLE_TYPE, bits.y));
            if (is_finite && (present & (1u << slot)) != 0u) extents = max(extents, uvec4(~keys.x, keys.x, ~keys.y, keys.y));
        }
    }
    [[unroll]] for (uint word = 0u; word < 4u; word++) atomicMax(group_extents[word], extents[word]);
    barrier();
    if (index < DIMENSIONS) {
        atomicMax(header.extents[index].x, group_extents[2u * index]);
        atomicMax(header.extents[index].y, group_extents[2u * index + 1u]);
    }
    check_loops_ran_whole();
}
