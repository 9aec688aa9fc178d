// Where a small workgroup collects what it sends, to reserve places for many records at once.
//
// Atomics on a queue's counter take turns, and a group that sends a record or two would mostly wait
// for them. A record that finds the stage full goes straight to its queue. The stage is empty between
// steps, so the rule of `outlet.glsl` holds.
//
// The glue defines FANOUT_STAGE, the records for each outlet, if the kernel has shared memory to spare.

#ifdef FANOUT_STAGE
// Its barriers cost a driver that caps loops more than the atomics do.
const bool fanout_stages = !fanout_one_step;

// It counts on past FANOUT_STAGE.
shared uint fanout_staged[FANOUT_OUTLETS];
shared FanoutMarks fanout_staged_marks[FANOUT_OUTLETS][FANOUT_STAGE];
// The first record reserved for an outlet's stage, and how many.
shared uvec2 fanout_reserved[FANOUT_OUTLETS];

// Defined by the glue: calls `fanout_enqueue` for each staged record.
void fanout_move_staged();

// A spot on an outlet's stage, or FANOUT_STAGE or more if it is full.
uint fanout_take_spot(uint outlet) {
    return fanout_stages ? atomicAdd(fanout_staged[outlet], 1u) : FANOUT_STAGE;
}

void fanout_open_stage() {
    for (uint outlet = gl_LocalInvocationIndex; outlet < FANOUT_OUTLETS; outlet += fanout_lanes) {
        fanout_staged[outlet] = 0u;
    }
}

bool fanout_is_stage_crowded() {
    uint most = 0u;
    for (uint outlet = 0u; outlet < FANOUT_OUTLETS; ++outlet) {
        most = max(most, fanout_staged[outlet]);
    }
    return fanout_stages && most > FANOUT_STAGE / 2u;
}

// Every invocation calls it, after a barrier.
void fanout_clear_stage() {
    if (!fanout_stages) {
        return;
    }
    for (uint outlet = gl_LocalInvocationIndex; outlet < FANOUT_OUTLETS; outlet += fanout_lanes) {
        uint count = min(fanout_staged[outlet], FANOUT_STAGE);
        fanout_staged[outlet] = 0u;
        fanout_reserved[outlet] = uvec2(count == 0u ? 0u : fanout_reserve(outlet, count), count);
    }
    barrier();
    fanout_move_staged();
    barrier();
}
#else
void fanout_open_stage() {}

bool fanout_is_stage_crowded() {
    return false;
}

void fanout_clear_stage() {}
#endif
