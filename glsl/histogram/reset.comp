// The small steps around counting.
#version 450
#pragma kernel Clear
#pragma kernel TakeCount
#include "common.glsl"

layout(std430) writeonly buffer CountQuads { uvec4 count_quads[]; };
layout(std430) readonly buffer Counter { uint counter_words[]; };

layout(push_constant) uniform Reset {
    uint plane_words;
    uint clear_serial;
    uint sample_type;
    uint dimensions;
    uint counter_word;
};

// Mirrors `CLEARED_WORDS_PER_INVOCATION` in src/histogram/grid.rs.
const uint QUADS_PER_INVOCATION = 4u;

void Clear() {
    if (gl_GlobalInvocationID.x == 0u) {
        header.unbinned = uvec2[4](uvec2(0u), uvec2(0u), uvec2(0u), uvec2(0u));
        header.faults = 0u;
        header.clear_serial = clear_serial;
        header.sample_type = sample_type;
        header.dimensions = dimensions;
        header.high_words_start = plane_words;
    }
    uint plane_quads = plane_words / 4u;
    bool has_carried = header.has_carried != 0u;
    [[unroll]] for (uint turn = 0u; turn < QUADS_PER_INVOCATION; turn++) {
        uint quad = (gl_WorkGroupID.x * QUADS_PER_INVOCATION + turn) * GROUP_SIZE + gl_LocalInvocationIndex;
        if (quad < plane_quads) {
            count_quads[quad] = uvec4(0u);
            if (has_carried) count_quads[plane_quads + quad] = uvec4(0u);
        }
    }
}

// Copies a GPU-side sample count into the header, where it costs later passes no binding.
void TakeCount() {
    if (gl_GlobalInvocationID.x == 0u) header.gpu_sample_count = counter_words[counter_word];
}
