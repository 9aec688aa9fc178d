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
const uint fanout_busy_rounds = FANOUT_FAN == 1u ? 16u : 4u;
// As levels to run: counting down from it never reaches 0.
const uint fanout_unlimited = 0xFFFFu;
// One word counts, from its low end, the idle invocations, the stuck ones, and the entries to spill.
const uint fanout_one_stuck = 1u << 9;
const uint fanout_one_spilled = 1u << 18;

// The first three counters are never reset. Roll calls take turns with two, so that one barrier is
// enough. The array is 16 bytes long, which leaves the stack after it aligned.
shared uint fanout_meeting[4];
const uint fanout_offers = 2u;
const uint fanout_first_spilled = 3u;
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

// From here up, an entry's children might not fit. Stacks are sized for a pass's levels, so such an
// entry pushes nothing, or has found the queue full.
uint fanout_stack_limit;

bool fanout_is_stuck() {
    return fanout_finishes_on_chip && fanout_stack_top >= fanout_stack_limit &&
           fanout_tag_depth(fanout_stack_marks[fanout_stack_top - fanout_stack_stride]) < fanout_deepest_pushed;
}

// The rounds of one invocation between two meetings. Gives the first entry that it wants to spill.
uint fanout_work_alone(uint rounds) {
    bool spills = !fanout_finishes_on_chip || !fanout_has_met_full;
    while (fanout_stack_top > fanout_stack_bottom && !fanout_is_stuck()) {
        if (!fanout_finishes_on_chip && fanout_has_met_full) {
            return fanout_stack_bottom;
        }
        uint at = fanout_stack_top - fanout_stack_stride;
        uint mark = fanout_stack_marks[at];
        uint levels = fanout_tag_member(mark - 1u);
        fanout_stack_top = at;
        fanout_run(fanout_stack[at], fanout_tag(fanout_entry_member(at), fanout_tag_depth(mark)), levels);
        if (levels == 0u && spills && fanout_stack_top != at) {
            return at;
        }
        if (--rounds == 0u) {
            break;
        }
    }
    return fanout_stack_top;
}

// Spills `total` entries with one atomic, of which this invocation has `own`, after `before` of others.
// Those that find the queue full stay, which only happens where they can finish on chip.
void fanout_spill_together(uint total, uint before, uint own) {
    if (gl_LocalInvocationIndex == 0u) {
        fanout_meeting[fanout_first_spilled] = fanout_reserve(0u, total, fanout_pass);
    }
    barrier();
    uint first = fanout_meeting[fanout_first_spilled] + before;
    fanout_spill(first, fanout_finishes_on_chip ? min(first + own, fanout_outlets[0].threshold) : first + own);
    fanout_has_met_full = fanout_full;
}

// Offers the oldest entry, or else all but that, to the takers from `first_taker` on, of whom there are `wanted`.
void fanout_give(bool gives_oldest, uint offers_before, uint first_taker, uint wanted) {
    uint offered = gives_oldest ? 1u : fanout_entries_from(fanout_stack_bottom) - 1u;
    uint first = atomicAdd(fanout_meeting[fanout_offers], offered) - offers_before;
    for (uint taker = first; taker < min(first + offered, wanted); ++taker) {
        fanout_stack_top -= fanout_stack_stride;
        fanout_move_entry(fanout_takers[first_taker + taker], gives_oldest ? fanout_stack_bottom : fanout_stack_top);
        if (gives_oldest) {
            fanout_move_entry(fanout_stack_bottom, fanout_stack_top);
        }
    }
}

void fanout_take_input(uint unit, uint levels) {
    uint place = fanout_place(fanout_input, fanout_work.cursor.x + unit);
    uint tag = fanout_input_tag(place);
    fanout_store_entry(fanout_stack_bottom, FANOUT_RECORDS[fanout_input.records + place], fanout_tag_member(tag),
                       fanout_tag(levels, fanout_tag_depth(tag)));
    fanout_stack_top += fanout_stack_stride;
}

// What every invocation knows between meetings.
struct FanoutMeetings {
    // Which counter the next roll call uses, and what it and the other held after their last use.
    uint turn;
    uvec2 answers_before;
    uint offers_before;
    // The next unit of the step in hand.
    uint next;
    bool has_input;
    // The rounds for which the work may still be dealt afresh after each.
    uint narrow_rounds;
};

// Ends a roll call, and gives the sum of the answers.
uint fanout_count_answers(inout FanoutMeetings meetings) {
    barrier();
    uint answers = fanout_meeting[meetings.turn] - meetings.answers_before.x;
    meetings.answers_before = uvec2(meetings.answers_before.y, meetings.answers_before.x + answers);
    meetings.turn ^= 1u;
    return answers;
}

// While all the entries are fewer than the invocations, each is given to one of its own. That takes a
// third of the time of a meeting, and the first levels of a recursion are all waiting. Gives the entries.
uint fanout_deal_afresh(inout FanoutMeetings meetings) {
    uint lane = gl_LocalInvocationIndex;
    uint own = fanout_entries_from(fanout_stack_bottom);
    if (own != 0u) {
        uint first = atomicAdd(fanout_meeting[meetings.turn], own) - meetings.answers_before.x;
        for (uint entry = 0u; entry < FANOUT_FAN; ++entry) {
            if (entry < own && first + entry < fanout_lanes) {
                fanout_takers[first + entry] = fanout_stack_bottom + entry * fanout_stack_stride;
            }
        }
    }
    uint total = fanout_count_answers(meetings);
    uint at = lane < total ? fanout_takers[lane] : 0u;
    FANOUT_RECORD record = fanout_stack[at];
    uvec2 member_and_mark = uvec2(fanout_entry_member(at), fanout_stack_marks[at]);
    barrier();
    if (total <= fanout_lanes) {
        fanout_store_entry(fanout_stack_bottom, record, member_and_mark.x, member_and_mark.y);
        fanout_stack_top = fanout_stack_bottom + (lane < total ? fanout_stack_stride : 0u);
    }
    return total;
}

// Spills what has to be, and finds work for the idle. Gives the rounds until the next meeting: 0 if
// that is at once, and `fanout_none` if all is done.
uint fanout_meet(inout FanoutMeetings meetings, uint spills_from, uint levels) {
    bool is_idle = fanout_stack_top == fanout_stack_bottom;
    bool is_stuck = fanout_is_stuck();
    uint spilled = fanout_entries_from(spills_from);
    uint rank = 0u;
    if (is_idle) {
        rank = (atomicAdd(fanout_meeting[meetings.turn], 1u) - meetings.answers_before.x) % fanout_one_stuck;
        fanout_takers[rank] = fanout_stack_bottom;
    } else if (is_stuck || spilled != 0u) {
        // One that spills all that it has counts as idle, to see whether any work stays.
        uint answer = spilled == 0u ? fanout_one_stuck : spilled * fanout_one_spilled + uint(spills_from == fanout_stack_bottom);
        rank = (atomicAdd(fanout_meeting[meetings.turn], answer) - meetings.answers_before.x) / fanout_one_spilled;
    }
    uint answers = fanout_count_answers(meetings);
    uint idle = answers % fanout_one_stuck;
    if (answers >= fanout_one_spilled) {
        fanout_spill_together(answers / fanout_one_spilled, rank, spilled);
        return idle == fanout_lanes && !meetings.has_input && !fanout_has_met_full ? fanout_none : 0u;
    }
    bool some_are_stuck = answers >= fanout_one_stuck;
    // Others may be running again by now. What they meet must not stop input that has yet to run.
    fanout_has_met_full = fanout_has_met_full || (!fanout_finishes_on_chip && !is_idle && fanout_full);

    if (meetings.has_input && meetings.next == fanout_step_end && idle >= (fanout_finishes_on_chip ? 1u : fanout_lanes)) {
        meetings.has_input = fanout_take_step();
        meetings.next = meetings.has_input ? fanout_step_first : meetings.next;
        fanout_records_done = fanout_work.cursor.x + fanout_step_end;
    }
    uint served = some_are_stuck ? 0u : min(idle, fanout_step_end - meetings.next);
    // Old lavapipe pads a small workgroup with invocations that read only zeros, and waits for them.
    bool is_padding = fanout_one_step && fanout_allowed == 0u;
    if (is_padding || (served == 0u && idle == fanout_lanes)) {
        return fanout_none;
    }
    if (is_idle && rank < served) {
        fanout_take_input(meetings.next + rank, levels);
    }
    meetings.next += served;

    uint wanted = idle - served;
    if (FANOUT_FAN > 1u && wanted != 0u && idle != fanout_lanes) {
        // While most are busy, one large entry from each of several serves better than all from one.
        if (fanout_stack_top > fanout_stack_bottom + fanout_stack_stride && is_stuck == some_are_stuck) {
            fanout_give(2u * wanted < fanout_lanes && !is_stuck, meetings.offers_before, served, wanted);
        }
        barrier();
        uint given = min(fanout_meeting[fanout_offers] - meetings.offers_before, wanted);
        meetings.offers_before = fanout_meeting[fanout_offers];
        fanout_stack_top += is_idle && rank - served < given ? fanout_stack_stride : 0u;
        served += given;
    }
    uint rounds = FANOUT_FAN > 1u && 4u * (idle - served) > fanout_lanes ? 1u : fanout_busy_rounds;
    fanout_account(rounds * fanout_lanes);
    return rounds;
}

void main() {
    uint lane = gl_LocalInvocationIndex;
    if (lane == 0u) {
        fanout_meeting = uint[](0u, 0u, 0u, 0u);
    }
    if (!fanout_open_pass(1u, fanout_ceiling(fanout_lanes, 2u))) {
        return;
    }
    uint levels = fanout_pass_levels(fanout_pass);
    if (levels == FANOUT_ALL_LEVELS) {
        levels = fanout_finishes_on_chip ? fanout_unlimited : fanout_keeps_records ? fanout_most_levels : 1u;
    }
    fanout_stack_bottom = lane == 0u ? fanout_stack_rows * fanout_lanes : lane;
    fanout_stack_stride = lane == 0u ? 1u : fanout_lanes;
    fanout_stack_top = fanout_stack_bottom;
    fanout_stack_limit = lane == 0u ? fanout_none : (fanout_stack_rows + 2u - FANOUT_FAN) * fanout_lanes;

    FanoutMeetings meetings = FanoutMeetings(0u, uvec2(0u), 0u, 0u, true, 0u);
    uint rounds = 0u;
    if (fanout_finishes_on_chip && FANOUT_FAN > 1u && fanout_dealt >= fanout_window && fanout_deal.first_step < fanout_lanes) {
        uint unit = fanout_team * fanout_deal.first_step + lane;
        if (lane < fanout_deal.first_step && unit < fanout_window) {
            fanout_take_input(unit, levels);
        }
        meetings.has_input = false;
        meetings.narrow_rounds = min(levels - 1u, 16u);
        rounds = 1u;
    }
    while (rounds != fanout_none) {
        uint spills_from = rounds == 0u ? fanout_stack_top : fanout_work_alone(rounds);
        if (meetings.narrow_rounds == 0u) {
            rounds = fanout_meet(meetings, spills_from, levels);
        } else {
            uint entries = fanout_deal_afresh(meetings);
            meetings.narrow_rounds = entries <= fanout_lanes ? meetings.narrow_rounds - 1u : 0u;
            rounds = entries == 0u ? fanout_none : uint(entries <= fanout_lanes);
        }
    }
    fanout_close_pass();
}
