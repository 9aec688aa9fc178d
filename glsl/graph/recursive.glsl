// The kernel of a recursive thread node: several levels in one pass, depth first, on chip.
//
// Records go back to the queue only for the next pass to spread them over the device.
//
// Where the node sends to no other queue and one path through its recursion fits the ring
// (`fanout_finishes_on_chip`), a workgroup spreads its stack when others have too little to do. It can
// always carry on instead, so any number of passes is enough at any memory size. Elsewhere a record
// runs a fixed number of levels in a pass, and a workgroup that finds a queue full spills its stack.
#include <graph/rounds.glsl>

// A further pass takes as long as about this many rounds.
const uint fanout_rounds_a_pass = 6u;

// Whether shares of the input are too small to come out even, or to keep the invocations busy.
bool fanout_has_few_records() {
    return fanout_window < fanout_ceiling(fanout_lanes, 4u) * fanout_resident_teams;
}

// Few records will spread, and need little stack. Many will not, and the last pass cannot.
uint fanout_room_to_spill(uint free, uint teams) {
    uint for_cellars = fanout_pass_is_last(fanout_pass) ? free : fanout_has_few_records() ? free / 4u : free - free / 4u;
    fanout_cellar_size = for_cellars / teams;
    return free - for_cellars;
}

FanoutDeal fanout_fit_deal(FanoutDeal deal, FanoutAllowance allowed) {
    if (fanout_finishes_on_chip) {
        return deal;
    }
    // A workgroup that has to stop spills its stack. Its input must have run by then, so the host keeps
    // a step to one round.
    uint teams = min(allowed.by_first / fanout_ceiling(fanout_ring_size, FANOUT_FAN), allowed.by_all / fanout_lanes);
    uint step = deal.first_step;
    fanout_input_levels = teams == 0u ? 1u : fanout_most_levels;
    if (teams == 0u) {
        return fanout_limited_deal(FanoutDeal(deal.teams, step, step), step, allowed.by_all);
    }
    return FanoutDeal(min(deal.teams, teams), step, step);
}

uint fanout_wanted_launches(FanoutDeal deal, uint window) {
    return (fanout_one_step ? min(deal.teams, fanout_resident_teams) : deal.teams) * fanout_lanes;
}

// Whether the stack would outlast a further pass, if it went on growing as in the last round.
bool fanout_will_last(FanoutRounds rounds) {
    float growth = float(max(rounds.last_pushes, 1u)) / float(rounds.last_width);
    return float(fanout_levels_from_top()) * log2(growth) > log2(float(fanout_rounds_a_pass * fanout_lanes) / float(2u * fanout_height));
}

// Leaves the stack to the next pass. In the last pass, it asks the host for one more next time.
void fanout_spread() {
    if (!fanout_pass_is_last(fanout_pass)) {
        fanout_spill();
    } else if (gl_LocalInvocationIndex == 0u) {
        fanout_note_busy_passes(fanout_pass_number(fanout_pass) + 2u);
    }
}

bool fanout_is_device_idle() {
    if (gl_LocalInvocationIndex == 0u) {
        fanout_busy_teams = fanout_deal.teams - atomicAdd(fanout_words[fanout_now() + FANOUT_SLOT_FINISHERS], 0u);
    }
    barrier();
    // A quarter, rounded so that one workgroup of two counts.
    return fanout_busy_teams <= (fanout_resident_teams + 2u) / 4u;
}

// A workgroup spreads a stack that is growing from few records, or that keeps an idle device waiting.
void fanout_consider_spreading(inout FanoutRounds rounds) {
    if (fanout_height > rounds.spreads_above) {
        if (rounds.lonely_stretches > 1u || fanout_will_last(rounds)) {
            fanout_spread();
        }
        rounds.spreads_above = fanout_none;
    }
    if (rounds.number % fanout_stretch == 0u && rounds.number != 0u && fanout_height != 0u) {
        rounds.lonely_stretches += uint(fanout_is_device_idle());
        if (rounds.lonely_stretches > 1u) {
            rounds.spreads_above = fanout_lanes;
        }
    }
}

// Tells the host if a larger cellar would have kept more invocations busy.
void fanout_finish_on_chip(FanoutRounds rounds) {
    atomicAdd(fanout_words[fanout_now() + FANOUT_SLOT_FINISHERS], 1u);
    if (rounds.narrowed > max(rounds.number / 4u, fanout_rounds_a_pass)) {
        uint places = min(2u * fanout_cellar_size + fanout_ring_size, FANOUT_LARGEST_WINDOW / fanout_deal.teams) * fanout_deal.teams;
        atomicMax(fanout_words[fanout_queue_report(fanout_self.keeper) + FANOUT_QUEUE_WANTED_OWN], places / (2u * FANOUT_FAN));
    }
}

void fanout_take_input(inout FanoutRounds rounds) {
    bool has_use = fanout_height < (fanout_finishes_on_chip ? fanout_lanes : 1u);
    if (has_use && rounds.has_steps && rounds.next == fanout_step_end) {
        bool has_step = fanout_take_step();
        rounds.next = has_step ? fanout_step_first : rounds.next;
        rounds.has_steps = has_step && fanout_may_take_more();
        fanout_records_done = fanout_work.cursor.x + fanout_step_end;
    }
}

void main() {
    if (gl_LocalInvocationIndex == 0u) {
        fanout_pushes = 0u;
    }
    if (!fanout_open_pass(FanoutRows(1u, fanout_lanes, fanout_ceiling(fanout_lanes, 8u)))) {
        return;
    }
    uint spreads_above = fanout_may_spread && fanout_has_few_records() ? fanout_lanes : fanout_none;
    FanoutRounds rounds = FanoutRounds(0u, 0u, 0u, 0u, 0u, true, spreads_above, 0u, 0u);
    for (;;) {
        if (fanout_may_spread) {
            fanout_consider_spreading(rounds);
        } else if (!fanout_finishes_on_chip && fanout_height != 0u && fanout_full) {
            fanout_spill();
        }
        fanout_take_input(rounds);
        if (fanout_ready(rounds) == 0u) {
            break;
        }
        if (rounds.number % fanout_stretch == 0u) {
            fanout_account(fanout_stretch * fanout_links * fanout_lanes);
        }
        fanout_run_rounds(rounds);
    }
    if (fanout_may_spread && gl_LocalInvocationIndex == 0u) {
        fanout_finish_on_chip(rounds);
    }
    fanout_close_pass();
}
