#version 450
// Ends a sweep: puts each queue to rest and counts what is left. The first workgroup does that. With
// REPORTS, the others move the counters to a readback slot.

#pragma kernel Settle size(128)
#pragma kernel SettleAndReport size(128) define(REPORTS = 1)

layout(std430) buffer FanoutMemory { uint fanout_words[]; };
layout(std430) buffer FanoutQuads { uvec4 fanout_quads[]; };
layout(std430) writeonly buffer LeftOver { uint left_over; };
#ifdef REPORTS
layout(std430) writeonly buffer Report { uvec4 report[]; };
#endif

// The host's `SettleConstants`.
layout(push_constant) uniform Settling {
    uint fanout_tables;
    uint fanout_reports;
    uint serial;
    uint consumers;
    uint first_input_state;
    uint inputs;
    // Whether what is left is dropped, so that the next run starts empty.
    uint discards;
    // Counted from the start of the report. The counters are final before this kernel starts.
    uint first_counter_word;
    uint report_words;
};

const bool fanout_may_wait_for_growth = true;
#include <graph/generation.glsl>
#include <graph/meeting.glsl>

const uint lanes = gl_WorkGroupSize.x;

shared bool work_is_left;

void put_to_rest(uint index) {
    uint state = fanout_state(index);
    uint passes = fanout_words[state + FANOUT_STATE_PASSES];
    FanoutConsumer consumer = fanout_consumer(index);
    FanoutGeneration generation = fanout_no_generation;
    bool is_busy = false;
    if (passes != 0u) {
        FanoutOutcome before = fanout_outcome_before(consumer, passes);
        is_busy = !before.finished || before.produced ||
                  fanout_load_generation(fanout_slot(index, fanout_pass_slot(passes - 1u))).height != 0u;
        generation = fanout_generation(consumer, passes, before, true);
    }
    // Of several consumers of one queue, the one that is furthest behind counts.
    if (is_busy) {
        work_is_left = true;
#ifdef REPORTS
        atomicMax(fanout_words[fanout_queue_report(consumer.keeper) + FANOUT_QUEUE_LEFT],
                  generation.waiting + generation.count - generation.done + generation.children);
#endif
    }
    is_busy = is_busy && discards == 0u;
    fanout_fill_slot(fanout_slot(index, FANOUT_REST_SLOT), is_busy ? generation : fanout_no_generation, uvec3(0u));
    fanout_words[state + FANOUT_STATE_BUSY] = uint(is_busy);
    if (!is_busy) {
        fanout_words[state + FANOUT_STATE_PACE] = 0u;
        fanout_words[state + FANOUT_STATE_STOPPED_AFTER] = 0u;
    }
}

void settle_input(uint at) {
    uint left = fanout_words[at + FANOUT_INPUT_LEFT];
    fanout_words[at + FANOUT_INPUT_FED] = fanout_words[at + FANOUT_INPUT_FED_NEXT];
    if (left != 0u) {
        work_is_left = true;
#ifdef REPORTS
        fanout_add_count(fanout_queue_report(fanout_words[at + FANOUT_INPUT_KEEPER]) + FANOUT_QUEUE_UNFED, left);
#endif
    }
}

void reopen(uint index) {
    uint state = fanout_state(index);
    fanout_words[state + FANOUT_STATE_INBOX] = 0u;
    fanout_words[state + FANOUT_STATE_FILLED_IN] = 0u;
    fanout_words[state + FANOUT_STATE_PASSES] = 0u;
    fanout_clear_slot(fanout_slot(index, 0u));
}

#ifdef REPORTS
void move_to_report(uint first_word, uint end_word, uint mover, uint movers) {
    for (uint quad = first_word / 4u + mover; quad < end_word / 4u; quad += movers) {
        report[quad] = fanout_quads[fanout_reports / 4u + quad];
        fanout_quads[fanout_reports / 4u + quad] = uvec4(0u);
    }
}
#endif

void settle() {
    uint lane = gl_LocalInvocationIndex;
#ifdef REPORTS
    if (gl_WorkGroupID.x != 0u) {
        move_to_report(first_counter_word, report_words, gl_GlobalInvocationID.x - lanes, (gl_NumWorkGroups.x - 1u) * lanes);
        return;
    }
#endif
    if (lane == 0u) {
        work_is_left = false;
    }
    barrier();
    for (uint index = lane; index < consumers; index += lanes) {
        put_to_rest(index);
    }
    // From the other end, so that the two loops wait for memory at the same time.
    for (uint index = lanes - 1u - lane; index < inputs; index += lanes) {
        settle_input(first_input_state + index * FANOUT_INPUT_WORDS);
    }
    fanout_meet();
    for (uint index = lane; index < consumers; index += lanes) {
        reopen(index);
    }
    if (lane == 0u) {
        left_over = uint(work_is_left);
        fanout_words[fanout_reports + FANOUT_RUN_SERIAL] = serial;
    }
#ifdef REPORTS
    if (lane == 0u) {
        report[0] = uvec4(serial, uint(work_is_left), 0u, 0u);
    }
    move_to_report(FANOUT_REPORT_LOOPS_CUT, first_counter_word, lane, lanes);
#endif
}

void Settle() {
    settle();
}

void SettleAndReport() {
    settle();
}
