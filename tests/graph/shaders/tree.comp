#version 450
// A pseudo-random tree, or with IS_CHAIN a single chain, of DEPTH levels below its root.
#include <fanout/graph.glsl>
#include "tree.glsl"

#ifndef IS_CHAIN
#define IS_CHAIN 0
#endif

layout(std430) buffer Checksum { uint checksum; };

#pragma node Grow thread entry recursion(DEPTH)
#pragma output Grow -> Grow max(4 - 3 * IS_CHAIN)
void Grow(Branch branch) {
    if (is_summed(branch)) {
        atomicAdd(checksum, word_sum(branch));
    }
    if (fanout_remaining_levels() == 0) return;
    uint children = child_count(branch, DEPTH, bool(IS_CHAIN));
#ifdef WITHOUT_LOOP
    // A node that has no loop recurses on chip even where the driver caps loops.
    if (children == 0) return;
    fanout_send(Grow, child(branch, 0));
    if (children == 1) return;
    fanout_send(Grow, child(branch, 1));
    if (children == 2) return;
    fanout_send(Grow, child(branch, 2));
    if (children == 3) return;
    fanout_send(Grow, child(branch, 3));
#else
    for (uint number = 0; number < children; ++number) {
        fanout_send(Grow, child(branch, number));
    }
#endif
}
