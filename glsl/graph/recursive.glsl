// The kernel of a recursive thread node: several levels in one pass, depth first, on chip.
//
// Invocations work through their own stacks for a few rounds, and then meet. Those that have run out
// take new input, or else the oldest entry of another's stack, which has the most work below it. The
// children of the pass's last level go back to the queue, for the next pass to spread over the device.
//
// Where the node sends to no other queue and its whole recursion fits the first invocation's stack
// (`fanout_finishes_on_chip`), the queue serves only to spread the work: a record that finds it full
// just carries on, so one submission is enough at any memory size.

// Rounds between two meetings while all are busy. A chain has no work to give away.
const uint fanout_busy_rounds = FANOUT_FAN == 1u ? 16u : T_ROUNDS;
// As levels to run: counting down from it never reaches 0.
const uint fanout_unlimited = 0xFFFFu;
// A meeting counts the idle invocations in the low half of a word, and the stuck ones in the high half.
const uint fanout_one_stuck = 0x10000u;

// These counters are never reset. Meetings take turns with two, so that one barrier is enough.
shared uint fanout_roll_calls[2];
shared uint fanout_offers;
// The bottom of each idle invocation's stack, in the order in which they answered.
shared uint fanout_takers[fanout_lanes];

// False if the queue has no room to take all the stacks. Each launch's children then go straight to it.
bool fanout_keeps_records;

FanoutDeal fanout_fit_deal(FanoutDeal deal) {
    fanout_keeps_records = true;
    if (fanout_finishes_on_chip) {
        return deal;
    }
    // A workgroup that has to stop spills its stacks. Its input must have run by then, so a step has
    // at most one record for each invocation.
    uint teams = min(fanout_allowed_by_self / fanout_ceiling(fanout_stack_size, FANOUT_FAN), fanout_allowed / fanout_lanes);
    uint step = min(deal.first_step, fanout_lanes);
    fanout_keeps_records = teams != 0u;
    if (fanout_keeps_records) {
        return FanoutDeal(min(deal.teams, teams), step, step);
    }
    return fanout_limited_deal(FanoutDeal(deal.teams, step, step), step, fanout_allowed);
}

uint fanout_wanted_launches(FanoutDeal deal) {
    return (fanout_one_step ? min(deal.teams, fanout_resident_teams) : deal.teams) * fanout_lanes;
}

// Whether the top entry's children might not fit. Stacks are sized for a pass's levels, so this happens
// only to records that found the queue full.
bool fanout_is_stuck() {
    uint limit = gl_LocalInvocationIndex == 0u ? fanout_none : (fanout_stack_rows + 2u - FANOUT_FAN) * fanout_lanes;
    return fanout_finishes_on_chip && fanout_stack_top >= limit &&
           fanout_tag_depth(fanout_stack_marks[fanout_stack_top - fanout_stack_stride]) < fanout_last_depth;
}

// The rounds of one invocation between two meetings.
void fanout_work_alone(uint rounds) {
    for (; rounds != 0u && fanout_stack_top > fanout_stack_bottom && !fanout_is_stuck(); --rounds) {
        uint at = fanout_stack_top - fanout_stack_stride;
        uint levels = 0u;
        if (fanout_finishes_on_chip || !fanout_has_met_full) {
            uint mark = fanout_stack_marks[at];
            levels = fanout_tag_member(mark - 1u);
            fanout_stack_top = at;
            fanout_run(fanout_stack[at], fanout_tag(fanout_entry_member(at), fanout_tag_depth(mark)), levels);
        } else {
            at = fanout_stack_bottom;
        }
        if (levels == 0u && fanout_stack_top > at && !(fanout_finishes_on_chip && fanout_has_met_full)) {
            fanout_spill(at);
        }
    }
}

// Hands up to `offered` entries to the takers from `first_taker` on, of whom there are `wanted`.
void fanout_give(uint offered, uint offers_before, uint first_taker, uint wanted) {
    uint first = atomicAdd(fanout_offers, offered) - offers_before;
    for (uint taker = first; taker < min(first + offered, wanted); ++taker) {
        fanout_stack_top -= fanout_stack_stride;
        fanout_move_entry(fanout_takers[first_taker + taker], fanout_stack_bottom);
        fanout_move_entry(fanout_stack_bottom, fanout_stack_top);
    }
}

void fanout_take_input(uint unit, uint levels) {
    uint place = fanout_place(fanout_input, fanout_work.cursor.x + unit);
    uint tag = fanout_input_tag(place);
    fanout_store_entry(fanout_stack_bottom, FANOUT_RECORDS[fanout_input.records + place], fanout_tag_member(tag),
                       fanout_tag(levels, fanout_tag_depth(tag)));
    fanout_stack_top += fanout_stack_stride;
}

void main() {
    uint lane = gl_LocalInvocationIndex;
    if (lane == 0u) {
        fanout_roll_calls = uint[](0u, 0u);
        fanout_offers = 0u;
    }
    if (!fanout_open_pass(1u, T_FEW)) {
        return;
    }
    uint levels = fanout_pass_levels(fanout_pass);
    if (levels == FANOUT_ALL_LEVELS) {
        levels = fanout_finishes_on_chip ? fanout_unlimited : fanout_keeps_records ? fanout_most_levels : 1u;
    }
    fanout_stack_bottom = lane == 0u ? fanout_stack_rows * fanout_lanes : lane;
    fanout_stack_stride = lane == 0u ? 1u : fanout_lanes;
    fanout_stack_top = fanout_stack_bottom;

    // What this meeting's counter, and the next one's, held after their last use.
    uvec2 answers_before = uvec2(0u);
    uint offers_before = 0u;
    uint next = 0u;
    bool has_input = true;
    for (uint turn = 0u;; turn ^= 1u) {
        bool is_idle = fanout_stack_top == fanout_stack_bottom;
        bool is_stuck = fanout_is_stuck();
        uint rank = 0u;
        if (is_idle) {
            rank = (atomicAdd(fanout_roll_calls[turn], 1u) - answers_before.x) % fanout_one_stuck;
            fanout_takers[rank] = fanout_stack_bottom;
        } else if (is_stuck) {
            atomicAdd(fanout_roll_calls[turn], fanout_one_stuck);
        }
        barrier();
        uint answers = fanout_roll_calls[turn] - answers_before.x;
        answers_before = uvec2(answers_before.y, answers_before.x + answers);
        uint idle = answers % fanout_one_stuck;
        bool some_are_stuck = answers >= fanout_one_stuck;
        fanout_has_met_full = fanout_has_met_full || (!fanout_finishes_on_chip && fanout_full);

        if (has_input && next == fanout_step_end && idle >= (fanout_finishes_on_chip ? 1u : fanout_lanes)) {
            has_input = fanout_take_step();
            next = has_input ? fanout_step_first : next;
            fanout_records_done = fanout_work.cursor.x + fanout_step_end;
        }
        uint served = some_are_stuck ? 0u : min(idle, fanout_step_end - next);
        // Old lavapipe pads a small workgroup with invocations that read only zeros, and waits for them.
        bool is_padding = fanout_one_step && fanout_allowed == 0u;
        if (is_padding || (served == 0u && idle == fanout_lanes)) {
            break;
        }
        if (is_idle && rank < served) {
            fanout_take_input(next + rank, levels);
        }
        next += served;

        uint wanted = idle - served;
        if (FANOUT_FAN > 1u && wanted != 0u && idle != fanout_lanes) {
            // While most are busy, one large entry from each of several serves better than all from one.
            uint spare = is_idle || is_stuck != some_are_stuck ? 0u : fanout_entries_from(fanout_stack_bottom) - 1u;
            if (spare != 0u) {
                fanout_give(2u * wanted >= fanout_lanes || is_stuck ? spare : 1u, offers_before, served, wanted);
            }
            barrier();
            uint given = min(fanout_offers - offers_before, wanted);
            offers_before = fanout_offers;
            fanout_stack_top += is_idle && rank - served < given ? fanout_stack_stride : 0u;
            served += given;
        }

        uint rounds = FANOUT_FAN > 1u && T_HUNGRY * (idle - served) > fanout_lanes ? 1u : fanout_busy_rounds;
        fanout_account(rounds * fanout_lanes);
        fanout_work_alone(rounds);
    }
    fanout_close_pass();
}
