// A workgroup's running totals for the first keys that ask. Busy keys come early, so they stay on
// chip, and their atomics do not queue up at one address in memory.

layout(constant_id = 8) const uint CACHE_SLOTS = 251;

const uint FREE_SLOT = 0xffffffffu;
shared uint cache_keys[CACHE_SLOTS];
shared uint cache_totals[CACHE_SLOTS];

void clear_cache() {
    FOR_GROUP(slot, CACHE_SLOTS) {
        cache_keys[slot] = FREE_SLOT;
        cache_totals[slot] = 0u;
    }
}

// False if another key holds the slot.
bool claim_cache_slot(uint key, out uint slot) {
    slot = key % CACHE_SLOTS;
    // A slot changes hands once, so a stale read only costs the exchange.
    uint owner = cache_keys[slot];
    if (owner == FREE_SLOT) owner = atomicCompSwap(cache_keys[slot], FREE_SLOT, key);
    return owner == FREE_SLOT || owner == key;
}
