// A workgroup's own counters, in shared memory. Narrow ones share a word, so that more cells fit;
// what one loses when it wraps is seen in the atomic's result and added to its cell at once.
// The including file defines `cell_of`.

// 4, 8, 16 or 32. The number of words is a power of two.
layout(constant_id = 9) const uint COUNTER_BITS = 32;
layout(constant_id = 10) const uint COUNTER_WORDS = 1;

const uint COUNTERS_PER_WORD = 32u / COUNTER_BITS;
const uint COUNTER_MAX = 0xffffffffu >> (32u - COUNTER_BITS);

// Counter `i` is in word `i % COUNTER_WORDS`: neighbouring cells are busy together, so they part.
// Whole-word counters have spare ones after them, to which absent samples go.
const uint SPARE_WORDS = 32u;
shared uint counter_words[COUNTER_WORDS + SPARE_WORDS];

uint cell_of(uint counter);

uint first_bit_of(uint counter) {
    return counter / COUNTER_WORDS * COUNTER_BITS % 32u;
}

void clear_counters() {
    FOR_GROUP(word, COUNTER_WORDS) counter_words[word] = 0u;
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
    uint next_bit = first_bit_of(counter) + COUNTER_BITS;
    if (next_bit == 32u) return;

    // The carry went into the next counter: take it back. Both steps ripple on through counters
    // that are at their limit, and they cancel unless another invocation came between.
    uint between = atomicAdd(counter_words[counter % COUNTER_WORDS], -(1u << next_bit));
    uint past_end = 1u << (32u - next_bit);
    uint carried = uint(findLSB(~(before >> next_bit))) / COUNTER_BITS;
    uint borrowed = uint(findLSB((between >> next_bit) | past_end)) / COUNTER_BITS;
    int direction = carried > borrowed ? 1 : -1;
    for (uint ripple = min(carried, borrowed); ripple < max(carried, borrowed); ripple++) {
        uint wrapped = counter + (ripple + 1u) * COUNTER_WORDS;
        add_for_counter(wrapped, direction * wrap);
        if (first_bit_of(wrapped) + COUNTER_BITS < 32u) add_for_counter(wrapped + COUNTER_WORDS, -direction);
    }
}

// Adds one to each counter. If `has_absent`, an index past the last stands for none: such a sample
// does an atomic that changes nothing, in a bank of its own, since that costs less than a branch.
void increment_counters(uint counters[SLOTS], bool has_absent) {
    const uint counter_count = COUNTER_WORDS * COUNTERS_PER_WORD;
    uint amounts[SLOTS];
    FOR_BATCH(slot) amounts[slot] = 1u;
    if (has_absent) {
        FOR_BATCH(slot) {
            amounts[slot] = uint(counters[slot] < counter_count);
            counters[slot] = min(counters[slot], counter_count + gl_LocalInvocationIndex % SPARE_WORDS);
        }
    }
    if (COUNTER_BITS == 32u) {
        FOR_BATCH(slot) atomicAdd(counter_words[counters[slot]], 1u);
        return;
    }
    uint before[SLOTS];
    FOR_BATCH(slot) {
        amounts[slot] <<= first_bit_of(counters[slot]);
        before[slot] = atomicAdd(counter_words[counters[slot] % COUNTER_WORDS], amounts[slot]);
    }
    // A counter has wrapped if its top bit fell.
    uint fallen_bits[SLOTS];
    uint any_fallen = 0u;
    FOR_BATCH(slot) {
        fallen_bits[slot] = before[slot] & ~(before[slot] + amounts[slot]) & (amounts[slot] << (COUNTER_BITS - 1u));
        any_fallen |= fallen_bits[slot];
    }
    if (any_fallen == 0u) return;

    uint wraps = 0u;
    FOR_BATCH(slot) wraps += min(fallen_bits[slot], 1u) << slot;
    FOR_SLOTS(chosen, wraps) repair_wrap(pick(counters, chosen), pick(before, chosen));
}

void flush_counters() {
    FOR_GROUP(word, COUNTER_WORDS) {
        uint fields = counter_words[word];
        [[unroll]] for (uint field = 0u; field < COUNTERS_PER_WORD; field++) {
            uint count = (fields >> (field * COUNTER_BITS)) & COUNTER_MAX;
            if (count != 0u) add_for_counter(word + field * COUNTER_WORDS, int(count));
        }
    }
}
