#version 450
#include <fanout/stats.glsl>

const uint spawn = 0, fan = 1, chain = 2, leaf = 3;
const uint width = 0;

layout(std430) readonly buffer Inputs { uvec2 inputs[]; };

// The graph that cases.rs describes, walked by one thread for each input.
#pragma kernel Walk size(1)
void Walk() {
    uvec2 record = inputs[gl_GlobalInvocationID.x];
    stats_launch(spawn);
    stats_request_outputs(spawn, 2);

    stats_launch(fan);
    stats_gauge(width, record.x);
    for (uint left = stats_request_outputs(fan, record.x); left > 0; left--) {
        stats_launch(leaf);
    }

    for (uint depth = 0;; depth++) {
        stats_launch(chain, 1, depth);
        if (depth == record.y || !stats_request_recursion(chain, depth)) {
            break;
        }
        stats_request_outputs(chain, 1);
    }
}

// Each input is (node, amount): one launch that consumes and asks for that many records.
#pragma kernel Count size(1)
void Count() {
    uvec2 record = inputs[gl_GlobalInvocationID.x];
    stats_launch(record.x, record.y, 0);
    stats_request_outputs(record.x, record.y);
}

// Each input is (gauge, value).
#pragma kernel Report size(1)
void Report() {
    uvec2 record = inputs[gl_GlobalInvocationID.x];
    stats_gauge(record.x, record.y);
}
