#version 450
// Leaves that need a workgroup are listed on every level, and run as one dispatch at the end.
#include "wide.glsl"

#define Record Twig
#define FIRST_BINDING 3
#include "levels.glsl"

layout(binding = 1, std430) restrict buffer LeafState {
    Grid leaf_grid;
    uint listed, leaf_count;
};
layout(binding = 2, std430) restrict buffer Leaves { Twig leaves[]; };

void expand(Twig twig) {
    visit(twig);
    if (is_leaf(twig)) {
#if LEAVES != LEAVES_KEPT
        leaves[atomicAdd(listed, 1)] = twig;
#endif
        return;
    }
    uint children = child_count(twig);
    for (uint number = 0; number < children; number++) {
        append(child(twig, number));
    }
}

#if LEAVES != LEAVES_KEPT
#pragma kernel PrepareFinish size(1)
void PrepareFinish() {
    uint batch = LEAVES == LEAVES_COALESCED ? LEAF_GROUP_SIZE : 1;
    leaf_grid = grid_of((listed + batch - 1) / batch);
    leaf_count = listed;
    listed = 0;
}

#pragma kernel Finish size(LEAF_GROUP_SIZE)
void Finish() {
    uint thread = gl_LocalInvocationIndex;
#if LEAVES == LEAVES_BROADCAST
    if (group_index() < leaf_count) {
        spread(leaves[group_index()], thread);
    }
#else
    uint index = group_index() * LEAF_GROUP_SIZE + thread;
    gather(index < leaf_count ? word_sum(leaves[index]) : 0, thread);
#endif
}
#endif
