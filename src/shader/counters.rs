//! The words in which the GPU keeps statistics: each node's words in turn, then one word a gauge.
//!
//! The values are read from `counters.glsl` while the crate compiles, so host and shader cannot
//! disagree, and the include stays a plain file that any GLSL compiler takes.

use super::constants::glsl_constant;

const GLSL: &str = include_str!("../../glsl/fanout/counters.glsl");

pub(crate) const LAUNCHES: usize = constant("fanout_launches_word");
pub(crate) const INPUT_RECORDS: usize = constant("fanout_input_records_word");
pub(crate) const OUTPUT_RECORDS: usize = constant("fanout_output_records_word");
pub(crate) const REFUSED_OUTPUTS: usize = constant("fanout_refused_outputs_word");
pub(crate) const REFUSED_RECURSIONS: usize = constant("fanout_refused_recursions_word");
pub(crate) const PEAK_REQUESTED_OUTPUTS: usize = constant("fanout_peak_requested_outputs_word");
pub(crate) const DEEPEST_RECURSION: usize = constant("fanout_deepest_recursion_word");
pub(crate) const WORDS_PER_NODE: usize = constant("fanout_words_per_node");
const FULL_HIGH_WORD: usize = constant("fanout_full_high_word");

/// How many words hold the counters of this many nodes and gauges.
pub(crate) const fn word_count(nodes: usize, gauges: usize) -> usize {
    nodes * WORDS_PER_NODE + gauges
}

/// The 64-bit count whose low word is `words[offset]`, or `u64::MAX` if it stopped for being full.
pub(crate) fn count_at(words: &[u32], offset: usize) -> u64 {
    let (low, high) = (words[offset], words[offset + 1]);
    if high as usize >= FULL_HIGH_WORD {
        u64::MAX
    } else {
        u64::from(high) << 32 | u64::from(low)
    }
}

const fn constant(name: &str) -> usize {
    glsl_constant(GLSL, name) as usize
}
