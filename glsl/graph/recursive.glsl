// The kernel of a recursive thread node: several levels in one pass, depth first, from the stack.
//
// In each round every invocation pops a record and launches it. A record that has used up the pass's
// levels goes back to the queue instead, for the next pass to spread over the device.
//
// Where the node sends to no other queue and its whole recursion fits on the stack
// (`fanout_finishes_on_chip`), the queue serves only to spread the work: a record that finds it full
// just carries on, so one submission is enough at any memory size.

// The stack, less what one invocation needs to run the deepest record to its end alone.
const int fanout_stack_share = int(fanout_stack_size) - int((FANOUT_FAN - 1u) * fanout_most_levels);

FanoutDeal fanout_fit_deal(FanoutDeal deal) {
    if (fanout_finishes_on_chip) {
        return deal;
    }
    // A workgroup that has to stop spills its whole stack. It stops only between steps' first rounds,
    // so a step is one round wide.
    uint spilled = fanout_ceiling(fanout_stack_size + fanout_lanes, FANOUT_FAN);
    uint teams = min(fanout_allowed_by_self / spilled, fanout_allowed / fanout_lanes);
    uint step = min(deal.first_step, fanout_lanes);
    fanout_uses_stack = teams != 0u;
    if (fanout_uses_stack) {
        return FanoutDeal(min(deal.teams, teams), step, step);
    }
    return fanout_limited_deal(FanoutDeal(deal.teams, step, step), step, fanout_allowed);
}

uint fanout_wanted_launches(FanoutDeal deal) {
    return (fanout_one_step ? min(deal.teams, fanout_resident_teams) : deal.teams) * fanout_lanes;
}

// How many records to pop. Each level still to come gets an equal share of the free stack.
uint fanout_round_width(uint top, uint extra_levels) {
    uint width = min(top, fanout_lanes);
    uint levels = min(fanout_tag_member(fanout_stack_marks[top - 1u]) + extra_levels, 8u);
    int growth = int((FANOUT_FAN - 1u) * levels);
    int free = fanout_stack_share - int(top);
    if (FANOUT_FAN > 1u && int(width) * growth > free) {
        width = uint(max(free / growth, 1));
    }
    return width;
}

uint fanout_levels_from(uint depth, uint levels) {
    return min(levels, fanout_last_depth + 1u - depth);
}

void main() {
    if (gl_LocalInvocationIndex == 0u) {
        fanout_pushes = 0u;
    }
    if (!fanout_open_pass(1u, fanout_lanes / 2u)) {
        return;
    }
    uint lane = gl_LocalInvocationIndex;
    bool is_last_pass = fanout_pass_levels(fanout_pass) == FANOUT_ALL_LEVELS;
    uint pass_levels = is_last_pass ? fanout_most_levels : fanout_pass_levels(fanout_pass);
    uint top = 0u;
    uint next = 0u;
    bool has_input = true;

    for (uint pushes = 0u;;) {
        bool wants_step = fanout_finishes_on_chip ? top < fanout_lanes : top == 0u;
        if (wants_step && has_input && next == fanout_step_end) {
            has_input = fanout_take_step();
            next = has_input ? fanout_step_first : next;
            fanout_records_done = fanout_work.cursor.x + fanout_step_end;
        }
        // While there is input, it fills the invocations that the stack would leave idle.
        uint fresh = top < fanout_lanes ? min(fanout_step_end - next, fanout_lanes - top) : 0u;
        uint popped = fresh != 0u || top == 0u ? top : fanout_round_width(top, uint(!is_last_pass));
        if (popped + fresh == 0u) {
            break;
        }
        fanout_account(popped + fresh);

        FANOUT_RECORD record;
        uint tag = 0u;
        uint levels = 0u;
        top -= popped;
        if (lane < popped) {
            uint mark = fanout_stack_marks[top + lane];
            record = fanout_stack[top + lane];
            bool must_stop = !fanout_finishes_on_chip && fanout_full;
            levels = must_stop ? 0u : fanout_tag_member(mark);
            tag = fanout_tag(0u, fanout_tag_depth(mark));
#ifdef FANOUT_STACK_HAS_MEMBERS
            tag |= fanout_stack_members[top + lane];
#endif
        } else if (lane < popped + fresh) {
            uint place = fanout_place(fanout_input, fanout_work.cursor.x + next + lane - popped);
            record = FANOUT_RECORDS[fanout_input.records + place];
            tag = fanout_input_tag(place);
            levels = fanout_levels_from(fanout_tag_depth(tag), pass_levels);
        }
        next += fresh;
        fanout_stack_offset = top - pushes;
        barrier();

        if (lane < popped + fresh) {
            if (levels == 0u && !fanout_spill(record, tag)) {
                levels = fanout_levels_from(fanout_tag_depth(tag), fanout_most_levels);
            }
            if (levels != 0u) {
                fanout_run(record, tag, levels - 1u);
            }
        }
        barrier();
        pushes = fanout_pushes;
        top = fanout_stack_offset + pushes;
    }
    fanout_close_pass();
}
