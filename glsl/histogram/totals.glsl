// The way from a workgroup to the histogram's counts.
#include "cache.glsl"
#include "unbinned.glsl"

// For a cell that may well be busy.
void add_through_cache(uint cell, int amount) {
    uint slot;
    if (claim_cache_slot(cell, slot)) {
        atomicAdd(cache_totals[slot], uint(amount));
    } else {
        add_to_memory(cell, amount);
    }
}

// A barrier must follow.
void clear_totals() {
    clear_cache();
    clear_unbinned();
}

// Holds a barrier, after which everything in shared memory is final.
void flush_totals(uvec4 own_unbinned) {
    flush_unbinned(own_unbinned);
    FOR_GROUP(slot, CACHE_SLOTS) {
        if (cache_totals[slot] != 0u) add_to_memory(cache_keys[slot], int(cache_totals[slot]));
    }
}
