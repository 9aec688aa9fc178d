// Statistics for plain kernels and for a host's own pipelines.
//
// Bind `Stats::buffer()` to `stats_buffer`. A node or a gauge is its position in the `Layout`.
// To choose the descriptor, define FANOUT_STATS_BINDING first, as in `set = 1, binding = 3`.
#ifndef FANOUT_STATS_GLSL
#define FANOUT_STATS_GLSL

#ifdef FANOUT_STATS_BINDING
layout(FANOUT_STATS_BINDING)
#endif
layout(std430) buffer FanoutStats {
    uint node_count;
    uint gauge_count;
    // The counters, the gauges, the highest unknown node and gauge that were used,
    // and then each node's maximum outputs and maximum recursion.
    uint words[];
} stats_buffer;

#define FANOUT_COUNTER_WORDS stats_buffer.words
#include "counters.glsl"

uint fanout_stats_gauge_word(uint gauge) {
    return stats_buffer.node_count * fanout_words_per_node + gauge;
}

uint fanout_stats_unknown_word(uint which) {
    return fanout_stats_gauge_word(stats_buffer.gauge_count) + which;
}

uint fanout_stats_limit(uint node, uint which) {
    return stats_buffer.words[fanout_stats_unknown_word(2) + 2 * node + which];
}

// Whether `index` is below `count`. If not, it is kept for the host to report, plus one so that
// zero means none.
bool fanout_stats_is_known(uint index, uint count, uint which) {
    if (index >= count) {
        fanout_raise_peak(fanout_stats_unknown_word(which), max(index + 1, index));
    }
    return index < count;
}

bool fanout_stats_has_node(uint node) {
    return fanout_stats_is_known(node, stats_buffer.node_count, 0);
}

// Counts one launch that consumes `input_records`, at recursion level `depth`. The top level is 0.
void stats_launch(uint node, uint input_records, uint depth) {
    if (fanout_stats_has_node(node)) {
        uint first = node * fanout_words_per_node;
        fanout_add_count(first + fanout_launches_word, 1);
        fanout_add_count(first + fanout_input_records_word, input_records);
        fanout_raise_peak(first + fanout_deepest_recursion_word, depth);
    }
}

// Counts one launch that consumes one record, at the top level.
void stats_launch(uint node) {
    stats_launch(node, 1, 0);
}

// Counts all that one launch asks to send, and returns how many records the node's maximum grants.
uint stats_request_outputs(uint node, uint requested) {
    if (!fanout_stats_has_node(node)) {
        return 0;
    }
    uint first = node * fanout_words_per_node;
    uint granted = min(requested, fanout_stats_limit(node, 0));
    fanout_add_count(first + fanout_output_records_word, granted);
    fanout_add_count(first + fanout_refused_outputs_word, requested - granted);
    fanout_raise_peak(first + fanout_peak_requested_outputs_word, requested);
    return granted;
}

// Whether a launch at level `depth` may go one deeper. A refusal is counted.
bool stats_request_recursion(uint node, uint depth) {
    if (!fanout_stats_has_node(node)) {
        return false;
    }
    bool granted = depth < fanout_stats_limit(node, 1);
    fanout_add_count(node * fanout_words_per_node + fanout_refused_recursions_word, granted ? 0 : 1);
    return granted;
}

// Reports how much of a gauge is needed. The gauge keeps the largest value.
void stats_gauge(uint gauge, uint value) {
    if (fanout_stats_is_known(gauge, stats_buffer.gauge_count, 1)) {
        fanout_raise_peak(fanout_stats_gauge_word(gauge), value);
    }
}

#endif
