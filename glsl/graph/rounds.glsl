// How a workgroup works through its stack. In each round, the invocations take the top entries, or else
// new input, and push their children.

// The links of a chain that an invocation runs in one round.
const uint fanout_links = FANOUT_FAN == 1u ? 16u : 1u;
// The rounds between two looks at the tallies and at the other workgroups.
const uint fanout_stretch = FANOUT_FAN == 1u ? 4u : 16u;
const bool fanout_may_spread = fanout_finishes_on_chip && FANOUT_FAN > 1u;
// The entries that let one invocation go depth first to the end, however full the stack is otherwise.
const uint fanout_path_size = 1u + (FANOUT_FAN - 1u) * (fanout_finishes_on_chip ? fanout_hops : fanout_most_levels);

// The levels that an input record may run. It is 1 if the queue has no room to take all the stacks.
shared uint fanout_input_levels;

// What every invocation knows between rounds.
struct FanoutRounds {
    uint number;
    // The count of pushes when the last round ended, and that round's launches and pushes.
    uint pushes;
    uint last_width;
    uint last_pushes;
    // The next unit of the step in hand, and whether there may be more steps.
    uint next;
    bool has_steps;
    // A higher stack may be worth spreading.
    uint spreads_above;
    // The stretches through which the workgroup has run on while most of the device was idle.
    uint lonely_stretches;
    // The rounds that left invocations idle for want of room.
    uint narrowed;
};

// The entries and input records that wait for an invocation.
uint fanout_ready(FanoutRounds rounds) {
    return fanout_height + fanout_step_end - rounds.next;
}

// The most launches that are sure to leave a stack of at most `limit` entries.
uint fanout_launches_within(uint limit) {
    return min((limit - min(fanout_height, limit)) / max(FANOUT_FAN - 1u, 1u), limit / FANOUT_FAN);
}

// The levels that the top entry can push. With the top in the cellar, the most that any can.
uint fanout_levels_from_top() {
    return fanout_height == fanout_cellared ? fanout_hops : fanout_levels_to_push(fanout_ring.marks[(fanout_height - 1u) % fanout_ring_size]);
}

// How many of `wanted` launches a round has room for. The stack fills freely but for half a ring. That
// is shared out among the levels to come, since the deepest have most of the work.
uint fanout_width_for(uint wanted) {
    uint limit = fanout_ring_size - fanout_path_size + (fanout_finishes_on_chip ? fanout_cellar_size : 0u);
    uint free_limit = limit - min(limit, fanout_ring_size / 2u);
    if (FANOUT_FAN == 1u || fanout_height + wanted * FANOUT_FAN <= free_limit) {
        return wanted;
    }
    uint share = fanout_launches_within(limit) / (fanout_levels_from_top() + 1u);
    return clamp(max(fanout_launches_within(free_limit), share), 1u, wanted);
}

void fanout_run_entry(FanoutEntry entry) {
    fanout_run(entry.record, fanout_tag_of(entry), fanout_finishes_on_chip ? 0u : fanout_tag_member(entry.mark) - 1u);
}

void fanout_run_chain(FanoutEntry first) {
    fanout_next_link = first;
    for (uint link = 0u; link < fanout_links; ++link) {
        fanout_has_next_link = false;
        fanout_run_entry(fanout_next_link);
        if (!fanout_has_next_link || (!fanout_finishes_on_chip && fanout_has_met_full)) {
            break;
        }
    }
    if (fanout_has_next_link) {
        fanout_push_entry(fanout_next_link);
    }
}

// The record that a unit stands for. Neighbouring records tend to cost alike, so where the whole window is
// sure to run, a step takes short runs from all parts of it.
uint fanout_record_of(uint unit) {
    const uint run = 4u;
    const uint parts = 256u / run;
    uint part_size = fanout_window / (run * parts) * run;
    bool is_mixed = fanout_may_spread && unit < parts * part_size;
    return fanout_work.cursor.x + (is_mixed ? unit / run % parts * part_size + unit / (run * parts) * run + unit % run : unit);
}

// Runs the top entries, and as many of the step's records as there are invocations for.
void fanout_run_round(inout FanoutRounds rounds) {
    uint wanted = min(fanout_ready(rounds), fanout_lanes);
    uint width = !fanout_finishes_on_chip && fanout_height == 0u ? wanted : fanout_width_for(wanted);
    uint first = fanout_height - min(width, fanout_height);
    uint position = fanout_own_position(first);
    bool has_entry = position < first + width;
    FanoutEntry entry = fanout_ring_entry(position);
    if (has_entry && (position >= fanout_height || fanout_is_cellared(position))) {
        uint record = position < fanout_height ? fanout_cellar_record(position) : fanout_record_of(rounds.next + position - fanout_height);
        entry = fanout_queued_entry(record, fanout_finishes_on_chip ? 0u : fanout_input_levels);
    }
    rounds.next += first + width - fanout_height;
    fanout_cellared = min(fanout_cellared, first);
    fanout_make_room(first + width * FANOUT_FAN);
    fanout_push_base = first % fanout_ring_size - rounds.pushes;

    barrier();
    if (has_entry && FANOUT_FAN == 1u) {
        fanout_run_chain(entry);
    } else if (has_entry) {
        fanout_run_entry(entry);
    }
    barrier();

    rounds.last_width = width;
    rounds.last_pushes = fanout_pushes - rounds.pushes;
    rounds.pushes += rounds.last_pushes;
    rounds.narrowed += uint(width < wanted);
    rounds.number += 1u;
    fanout_height = first + rounds.last_pushes;
}

// Runs rounds until something else needs doing. Barriers cost least in a loop as plain as this.
void fanout_run_rounds(inout FanoutRounds rounds) {
    uint least_ready = fanout_finishes_on_chip && rounds.has_steps ? fanout_lanes : 1u;
    bool goes_on;
    do {
        fanout_run_round(rounds);
        bool must_leave = fanout_finishes_on_chip ? fanout_height > rounds.spreads_above : fanout_full;
        goes_on = rounds.number % fanout_stretch != 0u && fanout_ready(rounds) >= least_ready && !must_leave;
    } while (goes_on);
}
