// A workgroup's own counters, in shared memory. Narrow ones share a word, so that more cells fit;
// what one loses when it wraps is seen in the atomic's result and added to its cell at once.
// The including file defines `cell_of`.

// From 4 to 32 bits. The number of words is a multiple of the grain, and at most 16 of them.
layout(constant_id = 9) const uint COUNTER_BITS = 32;
layout(constant_id = 10) const uint COUNTER_WORDS = 1024;
const uint COUNTER_GRAIN = 1024u;

const uint COUNTERS_PER_WORD = 32u / COUNTER_BITS;
const uint COUNTER_COUNT = COUNTER_WORDS * COUNTERS_PER_WORD;
const uint COUNTER_MAX = 0xffffffffu >> (32u - COUNTER_BITS);
const uint TOP_COUNTER_ONE = 1u << (32u - COUNTER_BITS);

// Counter `i` is in word `i % COUNTER_WORDS`: neighbouring cells are busy together, so they part.
// The first counters are at the top of their words. Absent samples go to the spare words.
const uint SPARE_WORDS = 32u;
shared uint counter_words[COUNTER_WORDS + SPARE_WORDS];

uint cell_of(uint counter);

// `counter / COUNTER_WORDS`. A compiler would take the high word of a product, which is slow.
uint field_of(uint counter) {
    const uint grains = COUNTER_WORDS / COUNTER_GRAIN;
    if ((grains & (grains - 1u)) == 0u) return counter / COUNTER_WORDS;
    return counter / COUNTER_GRAIN * (0x10000u / grains + 1u) >> 16;
}

uint word_of(uint counter) {
    return counter - field_of(counter) * COUNTER_WORDS;
}

uint bits_above(uint counter) {
    return field_of(counter) * COUNTER_BITS % 32u;
}

void clear_counters() {
    FOR_GROUP(word, COUNTER_WORDS + SPARE_WORDS) counter_words[word] = 0u;
}

// A carry may pass through a counter that has no cell.
void add_for_counter(uint counter, int amount) {
    uint cell = cell_of(counter);
    if (cell < cell_count) add_to_memory(cell, amount);
}

// `before` is the word in which an increment found `counter` at its maximum.
void repair_wrap(uint counter, uint before) {
    const int wrap = int(COUNTER_MAX) + 1;
    add_through_cache(cell_of(counter), wrap);
    if (counter < COUNTER_WORDS) return;

    // The carry went into the counter above: take it back. Both steps ripple on through counters
    // that are at their limit, and they cancel unless another invocation came between.
    uint next_bit = 32u - bits_above(counter);
    uint between = atomicAdd(counter_words[word_of(counter)], -(1u << next_bit));
    if (((between - (1u << next_bit)) ^ before) >> next_bit == 0u) return;

    uint past_end = 1u << (32u - next_bit);
    uint carried = uint(findLSB(~(before >> next_bit))) / COUNTER_BITS;
    uint borrowed = uint(findLSB((between >> next_bit) | past_end)) / COUNTER_BITS;
    int direction = carried > borrowed ? 1 : -1;
    for (uint ripple = min(carried, borrowed); ripple < max(carried, borrowed); ripple++) {
        uint wrapped = counter - (ripple + 1u) * COUNTER_WORDS;
        add_for_counter(wrapped, direction * wrap);
        if (wrapped >= COUNTER_WORDS) add_for_counter(wrapped - COUNTER_WORDS, -direction);
    }
}

// Adds one to each counter. If `has_absent`, an index past the last stands for none: such a sample
// does an atomic that changes nothing, in a bank of its own, since that costs less than a branch.
void increment_counters(uint counters[SLOTS], bool has_absent) {
    uint spare_word = COUNTER_WORDS + gl_LocalInvocationIndex % SPARE_WORDS;
    if (COUNTER_BITS == 32u) {
        if (has_absent) FOR_BATCH(slot) counters[slot] = min(counters[slot], spare_word);
        FOR_BATCH(slot) atomicAdd(counter_words[counters[slot]], 1u);
        return;
    }
    uint words[SLOTS];
    uint amounts[SLOTS];
    uint masks[SLOTS];
    FOR_BATCH(slot) {
        words[slot] = word_of(counters[slot]);
        amounts[slot] = TOP_COUNTER_ONE >> bits_above(counters[slot]);
        masks[slot] = amounts[slot] * COUNTER_MAX;
    }
    if (has_absent) {
        FOR_BATCH(slot) {
            bool is_present = counters[slot] < COUNTER_COUNT;
            words[slot] = is_present ? words[slot] : spare_word;
            amounts[slot] = is_present ? amounts[slot] : 0u;
            masks[slot] = is_present ? masks[slot] : 1u;
        }
    }
    uint before[SLOTS];
    FOR_BATCH(slot) before[slot] = atomicAdd(counter_words[words[slot]], amounts[slot]);

    // A counter has wrapped if it had no clear bit.
    uint clear_bits[SLOTS];
    uint least_clear_bits = 0xffffffffu;
    FOR_BATCH(slot) {
        clear_bits[slot] = ~before[slot] & masks[slot];
        least_clear_bits = min(least_clear_bits, clear_bits[slot]);
    }
    if (least_clear_bits != 0u) return;

    uint wraps = WHOLE_BATCH;
    FOR_BATCH(slot) wraps -= min(clear_bits[slot], 1u) << slot;
    FOR_SLOTS(chosen, wraps) repair_wrap(pick(counters, chosen), pick(before, chosen));
}

void flush_counters() {
    FOR_GROUP(word, COUNTER_WORDS) {
        uint fields = counter_words[word];
        [[unroll]] for (uint field = 0u; field < COUNTERS_PER_WORD; field++) {
            uint count = (fields << (field * COUNTER_BITS)) >> (32u - COUNTER_BITS);
            if (count != 0u) add_for_counter(word + field * COUNTER_WORDS, int(count));
        }
    }
}
