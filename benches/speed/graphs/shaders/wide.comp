#version 450
#include <fanout/graph.glsl>
#include "wide.glsl"

#pragma node Grow thread entry recursion(DEPTH)
#pragma output Grow -> Grow max(FAN_OUT)
#if LEAVES != LEAVES_KEPT
#pragma output Grow -> Finish max(1)
#endif
void Grow(Twig twig) {
    visit(twig);
    if (fanout_remaining_levels() == 0 || is_leaf(twig)) {
#if LEAVES != LEAVES_KEPT
        fanout_send(Finish, twig);
#endif
        return;
    }
    uint children = child_count(twig);
    for (uint number = 0; number < children; number++) {
        fanout_send(Grow, child(twig, number));
    }
}

#if LEAVES == LEAVES_BROADCAST
#pragma node Finish broadcasting size(LEAF_GROUP_SIZE) grid(1)
void Finish(Twig leaf) {
    spread(leaf, gl_LocalInvocationIndex);
}
#elif LEAVES == LEAVES_COALESCED
#pragma node Finish coalescing size(LEAF_GROUP_SIZE) batch(LEAF_GROUP_SIZE) record(Twig)
void Finish(uint count) {
    uint thread = gl_LocalInvocationIndex;
    gather(thread < count ? word_sum(fanout_record(thread)) : 0, thread);
}
#endif
