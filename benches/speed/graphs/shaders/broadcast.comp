#version 450
#include <fanout/graph.glsl>
#include "broadcast.glsl"

#pragma node Work broadcasting entry size(64) grid(groups) max_grid(10000)
void Work(Task task) {
    work(task.index, gl_WorkGroupID.x, gl_LocalInvocationIndex);
}
