// A workgroup's part in a pass: finding the work, taking it a step at a time, and leaving.
//
// Work is counted in units: records, or the groups of a broadcasting node. A workgroup's first step
// follows from its index, and later ones come by ticket. A step that is taken always runs whole, so
// what has run is a prefix of the generation. No workgroup ever waits for another.
//
// Where the driver caps loops, the grid is as large as the work instead, and each workgroup takes
// one step (`fanout_one_step`).

// How a pass hands out its units.
struct FanoutDeal {
    uint teams;
    uint first_step;
    uint least_step;
};

uint fanout_pass;
uint fanout_team;
// This consumer's slot for this pass.
uint fanout_now;
// The units that this pass may run, and how many of them go out as first steps.
uint fanout_window;
uint fanout_dealt;
FanoutDeal fanout_deal;
FanoutGeneration fanout_work;
FanoutPlaces fanout_input;
// The units of the whole generation.
uvec2 fanout_all_units;

// The step in hand, counted from the generation's cursor.
uint fanout_step_first;
uint fanout_step_end;
// The records of the generation that are finished when this step is. The launch mode sets it.
uint fanout_records_done;
bool fanout_has_stepped;
bool fanout_has_stopped;

shared uint fanout_ticket;

// The deal for unlimited room. A row is the work that a workgroup does at once: `grain` units.
FanoutDeal fanout_ample_deal(uint grain, uint few_rows) {
    uint rows = fanout_ceiling(fanout_window, grain);
    uint most_rows = min(fanout_largest_step, FANOUT_LARGEST_STEP) / grain;
    if (fanout_one_step) {
        return FanoutDeal(fanout_ceiling(rows, most_rows), most_rows * grain, most_rows * grain);
    }
    if (rows <= gl_NumWorkGroups.x) {
        return FanoutDeal(rows, grain, grain);
    }
    // Steps shrink with the work that is left: large ones take few tickets, and small ones end evenly.
    uint share = fanout_ceiling(rows, gl_NumWorkGroups.x);
    uint first = min(share <= few_rows ? share : max(share / 2u, few_rows), most_rows);
    return FanoutDeal(min(gl_NumWorkGroups.x, fanout_ceiling(rows, first)), first * grain, min(few_rows, first) * grain);
}

// Shrinks a deal until at most `allowed` units are under way: first its steps, then its workgroups.
FanoutDeal fanout_limited_deal(FanoutDeal deal, uint grain, uint allowed) {
    if (allowed >= fanout_window) {
        return deal;
    }
    if (allowed == 0u) {
        return FanoutDeal(0u, 0u, 0u);
    }
    uint share = fanout_one_step ? allowed : allowed / deal.teams;
    uint step = min(max(share / grain * grain, min(grain, allowed)), deal.first_step);
    return FanoutDeal(min(deal.teams, allowed / step), step, min(step, deal.least_step));
}

// The launch mode's limit on a deal, given the allowances. Every invocation gives the same answer.
FanoutDeal fanout_fit_deal(FanoutDeal deal);
// The launches that a deal needs room for, to run at full speed.
uint fanout_wanted_launches(FanoutDeal deal);

// What the next pass needs to know of this one. One invocation calls it.
void fanout_record_pass(uint number, uint units_left) {
    fanout_fill_slot(fanout_now, fanout_work, uvec3(units_left, fanout_window, fanout_dealt));
    fanout_clear_slot(fanout_slot(fanout_self.index, fanout_pass_slot(number + 1u)));
    fanout_words[fanout_state(fanout_self.index) + FANOUT_STATE_PASSES] = number + 1u;
}

// Tells `prepare.comp` how many steps there was room for.
void fanout_note_stop(uint steps) {
    atomicMax(fanout_words[fanout_state(fanout_self.index) + FANOUT_STATE_STOPPED_AFTER], steps + 1u);
}

// False if this workgroup has nothing to do.
bool fanout_open_pass(uint grain, uint few_rows) {
    fanout_pass = fanout_one_step ? fanout_words[fanout_state(fanout_self.index) + FANOUT_STATE_PASS]
                                  : gl_WorkGroupID.y | gl_WorkGroupID.z << 16;
    fanout_team = gl_WorkGroupID.x + (fanout_one_step ? gl_WorkGroupID.y * gl_NumWorkGroups.x : 0u);
    bool leads = fanout_team == 0u;
    // Chores go to the last invocations, since the first are the ones with work when there is little.
    uint from_last = fanout_lanes - 1u - gl_LocalInvocationIndex;
    bool is_leader = leads && from_last == 0u;
    uint number = fanout_hops == 1u ? 0u : fanout_pass_number(fanout_pass);
    uint slot = fanout_pass_slot(number);

    uvec4 extent = fanout_extent(fanout_self.keeper);
    FanoutOutcome before = fanout_outcome_before(fanout_self, number);
    fanout_work = fanout_generation(fanout_self, number, before, is_leader);
    fanout_input = fanout_places(extent, fanout_work.hop, fanout_work.begin);
    fanout_now = fanout_slot(fanout_self.index, slot);
    fanout_all_units = fanout_units(fanout_self.keeper, slot, fanout_work.count, fanout_groups_per_record);
    uint units_left = fanout_units_left(fanout_work, fanout_all_units);
    fanout_window = min(units_left, FANOUT_LARGEST_WINDOW);
    fanout_deal = fanout_ample_deal(grain, few_rows);
    if (!leads && fanout_team >= fanout_deal.teams) {
        return false;
    }

    fanout_open_tallies(fanout_team);
    if (gl_LocalInvocationIndex == 0u) {
        fanout_allowed = fanout_none;
        fanout_allowed_by_self = fanout_none;
        fanout_full = false;
    }
    barrier();
    if (FANOUT_OUTLETS != 0 && fanout_window != 0u) {
        uint wanted = fanout_wanted_launches(fanout_deal);
        for (uint outlet = from_last; outlet < FANOUT_OUTLETS; outlet += fanout_lanes) {
            fanout_open_outlet(outlet, fanout_pass, before, fanout_work, extent, leads, wanted);
        }
        // Work that finishes on chip has no limit, and meets a barrier before it adds to its outlet.
        if (!fanout_finishes_on_chip) {
            barrier();
        }
        fanout_deal = fanout_fit_deal(fanout_deal);
    }

    fanout_dealt = fanout_one_step ? 0u : fanout_deal.teams * fanout_deal.first_step;
    if (is_leader) {
        fanout_record_pass(number, units_left);
    }
    if (is_leader && fanout_one_step && fanout_deal.teams == 0u && fanout_window != 0u) {
        fanout_note_stop(0u);
    }
    fanout_step_first = 0u;
    fanout_step_end = 0u;
    fanout_records_done = 0u;
    fanout_has_stepped = false;
    fanout_has_stopped = false;
    return fanout_one_step ? fanout_deal.teams != 0u : fanout_team < fanout_deal.teams;
}

// The launches that a deal has under way if each of its workgroups runs two rows.
uint fanout_rows_under_way(FanoutDeal deal, uint grain) {
    uint teams = fanout_one_step ? min(deal.teams, fanout_resident_teams) : deal.teams;
    return min(teams * (fanout_one_step ? deal.first_step : min(deal.first_step, 2u * grain)), fanout_window);
}

// One of a limited number of seats stands in for the index that a fixed grid would give.
void fanout_take_seat() {
    uint seats = fanout_state(fanout_self.index) + FANOUT_STATE_SEATS;
    if (gl_LocalInvocationIndex == 0u && atomicAdd(fanout_words[seats], 1u) >= fanout_deal.teams) {
        fanout_full = true;
    }
    memoryBarrierBuffer();
    barrier();
    fanout_look_for_full_outlets();
}

// Takes the next step, or is false if there is none or no room. Every invocation calls it.
bool fanout_take_step() {
    bool is_first = !fanout_has_stepped;
    fanout_has_stepped = true;
    uint first = fanout_team * fanout_deal.first_step;
    uint step = fanout_deal.first_step;
    if (fanout_one_step ? is_first : !is_first && fanout_dealt < fanout_window) {
        if (fanout_one_step && FANOUT_OUTLETS != 0) {
            fanout_take_seat();
        }
        uint left = fanout_window - min(max(fanout_step_end, fanout_dealt), fanout_window);
        uint multiple = uint(float(left) / (float(2u * fanout_deal.teams) * float(fanout_deal.least_step)));
        step = clamp(multiple * fanout_deal.least_step, fanout_deal.least_step, step);
        barrier();
        if (gl_LocalInvocationIndex == 0u) {
            bool stops = FANOUT_OUTLETS != 0 && fanout_full && !fanout_finishes_on_chip;
            fanout_ticket = stops ? fanout_none
                                  : fanout_dealt + atomicAdd(fanout_words[fanout_now + FANOUT_SLOT_TAKEN], step);
        }
        barrier();
        first = fanout_ticket;
        fanout_has_stopped = first == fanout_none;
    } else if (!is_first) {
        return false;
    }
    if (first >= fanout_window) {
        return false;
    }
    fanout_step_first = first;
    fanout_step_end = min(first + step, fanout_window);
    return true;
}

// For the host. It comes after the work, which it would otherwise delay.
void fanout_report_pass() {
    uint report = fanout_queue_report(fanout_self.keeper);
    atomicMax(fanout_words[report + FANOUT_QUEUE_PEAK], fanout_work.begin + fanout_work.count + fanout_work.opposite);
    atomicMax(fanout_words[report + FANOUT_QUEUE_LARGEST], fanout_work.count);
    atomicMax(fanout_words[report + FANOUT_QUEUE_BUSY_PASSES], fanout_pass_number(fanout_pass) + 1u);
}

void fanout_close_pass() {
    if (fanout_team == 0u && gl_LocalInvocationIndex == fanout_lanes - 1u) {
        fanout_report_pass();
    }
    fanout_flush_tallies();
    if (fanout_one_step && FANOUT_OUTLETS != 0) {
        memoryBarrierBuffer();
        barrier();
        if (gl_LocalInvocationIndex == 0u) {
            atomicAdd(fanout_words[fanout_state(fanout_self.index) + FANOUT_STATE_SEATS], 0xFFFFFFFFu);
            if (fanout_has_stopped) {
                fanout_note_stop(atomicAdd(fanout_words[fanout_now + FANOUT_SLOT_TAKEN], 0u) / fanout_deal.least_step);
            }
        }
    }
    // Only an unfinished generation needs this, and then the workgroup that took the last step is here.
    bool may_be_unfinished = fanout_has_stopped || fanout_one_step || fanout_window == FANOUT_LARGEST_WINDOW;
    if (gl_LocalInvocationIndex == 0u && may_be_unfinished) {
        atomicMax(fanout_words[fanout_now + FANOUT_SLOT_DONE], fanout_records_done);
    }
    if (fanout_one_step) {
        fanout_check_loops();
    }
}
