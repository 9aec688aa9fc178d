// Adds up a workgroup's samples that have no cell, from `fanout_above` to `fanout_bad_weight`.

shared uint group_unbinned[4];

// A tally of one sample.
uvec4 one_for(uint reason) {
    return uvec4(equal(uvec4(reason - fanout_above), uvec4(0u, 1u, 2u, 3u)));
}

// A barrier must follow.
void clear_unbinned() {
    if (gl_LocalInvocationIndex < 4u) group_unbinned[gl_LocalInvocationIndex] = 0u;
}

// Holds a barrier, after which everything in shared memory is final.
void flush_unbinned(uvec4 own) {
    if (own != uvec4(0u)) {
        [[unroll]] for (uint reason = 0u; reason < 4u; reason++) atomicAdd(group_unbinned[reason], own[reason]);
    }
    barrier();
    uint reason = gl_LocalInvocationIndex;
    if (reason < 4u && group_unbinned[reason] != 0u) {
        fanout_add_unbinned_of_counts(fanout_above + reason, group_unbinned[reason]);
    }
}
