#version 450
// Lists every (task, group), then runs the list as one indirect dispatch.
#include "broadcast.glsl"
#include "grid.glsl"

layout(binding = 1, std430) restrict readonly buffer Tasks { Task tasks[]; };
layout(binding = 2, std430) restrict buffer State {
    Grid grid;
    uint listed, launch_count;
};
layout(binding = 3, std430) restrict buffer Launches { uvec2 launches[]; };

#pragma kernel List size(256)
void List() {
    if (gl_GlobalInvocationID.x >= tasks.length()) {
        return;
    }
    Task task = tasks[gl_GlobalInvocationID.x];
    uint first = atomicAdd(listed, task.groups);
    for (uint group = 0; group < task.groups; group++) {
        launches[first + group] = uvec2(task.index, group);
    }
}

#pragma kernel Prepare size(1)
void Prepare() {
    grid = grid_of(listed);
    launch_count = listed;
    listed = 0;
}

#pragma kernel Work size(64)
void Work() {
    if (group_index() < launch_count) {
        uvec2 launch = launches[group_index()];
        work(launch.x, launch.y, gl_LocalInvocationIndex);
    }
}
