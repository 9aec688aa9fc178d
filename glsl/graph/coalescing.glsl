// The kernel of a coalescing node: one launch for each batch of up to FANOUT_BATCH records.
//
// A batch holds records of one member and one depth. Where a queue can mix them (FANOUT_GATHERS), a
// step sorts its records into batches, and must have room for as many launches as it has records.
//
// The glue defines `fanout_is_mine`, and `fanout_run`, which launches one group.

#ifdef FANOUT_GATHERS
const uint fanout_records_per_launch = 1u;
#else
const uint fanout_records_per_launch = FANOUT_BATCH;
#endif
const uint fanout_grain = fanout_largest_step < FANOUT_BATCH ? fanout_largest_step : FANOUT_BATCH;

FanoutDeal fanout_fit_deal(FanoutDeal deal, FanoutAllowance allowed) {
    uint launches = min(allowed.by_all, FANOUT_LARGEST_WINDOW / fanout_records_per_launch + 1u);
    return fanout_limited_deal(deal, fanout_grain, launches * fanout_records_per_launch);
}

uint fanout_wanted_launches(FanoutDeal deal, uint window) {
    return fanout_ceiling(fanout_rows_under_way(deal, window, fanout_grain), fanout_records_per_launch);
}

void fanout_run_batch(uint records, uint tag) {
    fanout_group_records = records;
    fanout_tally(fanout_records_tally, gl_LocalInvocationIndex == 0u ? records : 0u);
    fanout_run(FANOUT_RECORDS[fanout_input.records + fanout_input_place], tag, 0u);
}

#ifdef FANOUT_GATHERS
// The complement of the next batch's tag, or 0 if no record is left. Older lavapipe keeps a subgroup's
// unused lanes in a loop and has them load zeros, so a zero must end it.
shared uint fanout_batch_tag;
shared uint fanout_batch_records;

// Each invocation minds every `fanout_lanes`-th record of the step: at most 32, one for each bit.
uint fanout_minded_place(uint first, uint bit) {
    return fanout_place(fanout_input, first + gl_LocalInvocationIndex + bit * fanout_lanes);
}

void fanout_run_records(uint first, uint end) {
    uint waiting = 0u;
    for (uint bit = 0u; first + gl_LocalInvocationIndex + bit * fanout_lanes < end; ++bit) {
        waiting |= uint(fanout_is_mine(fanout_tag_member(fanout_input_tag(fanout_minded_place(first, bit))))) << bit;
    }
    for (;;) {
        barrier();
        if (gl_LocalInvocationIndex == 0u) {
            fanout_batch_tag = 0u;
            fanout_batch_records = 0u;
        }
        barrier();
        if (waiting != 0u) {
            atomicMax(fanout_batch_tag, ~fanout_input_tag(fanout_minded_place(first, findLSB(waiting))));
        }
        barrier();
        uint tag = ~fanout_batch_tag;
        if (tag == fanout_none) {
            break;
        }
        for (uint unseen = waiting; unseen != 0u; unseen &= unseen - 1u) {
            uint bit = findLSB(unseen);
            uint place = fanout_minded_place(first, bit);
            uint position = fanout_input_tag(place) == tag ? atomicAdd(fanout_batch_records, 1u) : FANOUT_BATCH;
            if (position < FANOUT_BATCH) {
                fanout_batch_places[position] = place;
                waiting ^= 1u << bit;
            }
        }
        barrier();
        fanout_input_place = fanout_batch_places[0];
        fanout_run_batch(min(fanout_batch_records, FANOUT_BATCH), tag);
    }
}
#else
void fanout_run_records(uint first, uint end) {
    for (uint record = first; record < end; record += FANOUT_BATCH) {
        fanout_input_place = fanout_place(fanout_input, record);
        // Batches of one record need no sorting, but their queue may serve other functions too.
        uint tag = fanout_input_tag(fanout_input_place);
        if (fanout_is_mine(fanout_tag_member(tag))) {
            fanout_run_batch(min(end - record, FANOUT_BATCH), tag);
        }
    }
}
#endif

void main() {
    if (!fanout_open_group_pass(fanout_grain)) {
        return;
    }
    fanout_enter_group(uvec3(0u), uvec3(1u));
    while (fanout_take_step()) {
        fanout_account(fanout_step_end - fanout_step_first);
        fanout_records_done = fanout_work.cursor.x + fanout_step_end;
        fanout_run_records(fanout_work.cursor.x + fanout_step_first, fanout_records_done);
        fanout_end_group_step();
    }
    fanout_close_pass();
}
