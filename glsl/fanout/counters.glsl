// The words that hold statistics, and the atomics that update them.
//
// Before including this file, define FANOUT_COUNTER_WORDS as the name of a uint array in a storage
// buffer. The counters may start anywhere in it: each node's words in turn, then one word a gauge.
// With the macro undefined, only the constants are declared.
#ifndef FANOUT_COUNTERS_GLSL
#define FANOUT_COUNTERS_GLSL

// Offsets from a node's first word. The host reads its constants from these lines.
// The first five are counts of 64 bits: a low word, then a high word.
const uint fanout_launches_word = 0;
const uint fanout_input_records_word = 2;
const uint fanout_output_records_word = 4;
const uint fanout_refused_outputs_word = 6;
const uint fanout_refused_recursions_word = 8;
const uint fanout_peak_requested_outputs_word = 10;
const uint fanout_deepest_recursion_word = 11;
const uint fanout_words_per_node = 12;

// A high word stops at 2^31, far enough from wrapping for every invocation in flight to pass it.
const uint fanout_full_high_word = 2147483648u;

#ifdef FANOUT_COUNTER_WORDS

// Adds to the 64-bit count whose low word is at `word`.
void fanout_add_count(uint word, uint amount) {
    if (amount == 0) {
        return;
    }
    // Exactly one addition takes the low word past each wrap, and that one carries.
    bool wrapped = atomicAdd(FANOUT_COUNTER_WORDS[word], amount) > ~amount;
    if (wrapped && atomicAdd(FANOUT_COUNTER_WORDS[word + 1], 1u) >= fanout_full_high_word) {
        atomicMin(FANOUT_COUNTER_WORDS[word + 1], fanout_full_high_word);
    }
}

// Raises the peak at `word` to `value`.
void fanout_raise_peak(uint word, uint value) {
    if (value != 0) {
        atomicMax(FANOUT_COUNTER_WORDS[word], value);
    }
}

#endif
#endif
