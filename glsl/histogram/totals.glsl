// The way from a workgroup to the histogram's counts.
#include "cache.glsl"

shared uint group_unbinned[4];

void add_to_memory(uint cell, int amount) {
    if (may_carry) {
        fanout_add_to_cell_of_counts(cell, amount);
    } else {
        atomicAdd(count_words[cell], uint(amount));
    }
}

// For a cell that may well be busy.
void add_through_cache(uint cell, int amount) {
    uint slot;
    if (claim_cache_slot(cell, slot)) {
        atomicAdd(cache_totals[slot], amount);
    } else {
        add_to_memory(cell, amount);
    }
}

// A barrier must follow.
void clear_totals() {
    clear_cache();
    if (gl_LocalInvocationIndex < 4u) group_unbinned[gl_LocalInvocationIndex] = 0u;
}

// Holds a barrier, after which everything in shared memory is final.
void flush_totals(uvec4 own_unbinned) {
    [[unroll]] for (uint reason = 0u; reason < 4u; reason++) {
        if (own_unbinned[reason] != 0u) atomicAdd(group_unbinned[reason], own_unbinned[reason]);
    }
    barrier();
    uint reason = gl_LocalInvocationIndex;
    if (reason < 4u && group_unbinned[reason] != 0u) {
        fanout_add_unbinned_of_counts(fanout_above + reason, group_unbinned[reason]);
    }
    FOR_GROUP(slot, CACHE_SLOTS) {
        if (cache_totals[slot] != 0) add_to_memory(cache_keys[slot], cache_totals[slot]);
    }
}
