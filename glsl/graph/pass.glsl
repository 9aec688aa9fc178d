// A workgroup's part in a pass: finding the work, taking it a step at a time, and leaving.
//
// Work is counted in units: records, or the groups of a broadcasting node. A workgroup's first step
// follows from its index, and later ones come by ticket. A step that is taken always runs whole, so
// what has run is a prefix of the generation. No workgroup ever waits for another.
//
// Where the driver caps loops, the grid is as large as the work instead, and each workgroup takes
// one step (`fanout_one_step`).
//
// The glue defines FANOUT_EVEN_UNITS if no node loops or recurses. Equal shares then take about equally
// long, and need no tickets.

// How a pass hands out its units.
struct FanoutDeal {
    uint teams;
    uint first_step;
    uint least_step;
};

// A row is the work that a workgroup does at once.
struct FanoutRows {
    // The units of a row.
    uint grain;
    // Up to so many rows for each workgroup all go out as first steps.
    uint few;
    // The rows of the smallest step that is worth a ticket.
    uint least;
};

uint fanout_team;
// One invocation works these out for all. In shared memory they also leave the registers to the nodes.
// The units that this pass may run, and how many of them go out as first steps.
shared uint fanout_window;
shared uint fanout_dealt;
shared FanoutDeal fanout_deal;
shared FanoutGeneration fanout_work;
shared FanoutPlaces fanout_input;
// The units of the whole generation.
shared uvec2 fanout_all_units;

// The step in hand, counted from the generation's cursor.
uint fanout_step_first;
uint fanout_step_end;
// The records of the generation that are finished when this step is. The launch mode sets it.
uint fanout_records_done;
bool fanout_has_stepped;
bool fanout_has_stopped;

shared uint fanout_ticket;

// This consumer's slot for this pass.
uint fanout_now() {
    return fanout_slot(fanout_self.index, fanout_pass_slot(fanout_number()));
}

// The deal for unlimited room.
FanoutDeal fanout_ample_deal(uint window, FanoutRows sizes) {
    uint grain = sizes.grain;
    uint rows = fanout_ceiling(window, grain);
    uint most_rows = min(fanout_largest_step, FANOUT_LARGEST_STEP) / grain;
    if (fanout_one_step) {
        return FanoutDeal(fanout_ceiling(rows, most_rows), most_rows * grain, most_rows * grain);
    }
    if (rows <= gl_NumWorkGroups.x) {
        return FanoutDeal(rows, grain, grain);
    }
    // Steps shrink with the work that is left: large ones take few tickets, and small ones end evenly.
    uint share = fanout_ceiling(rows, gl_NumWorkGroups.x);
#ifdef FANOUT_EVEN_UNITS
    sizes = FanoutRows(grain, share, share);
#endif
    uint first = min(share <= sizes.few ? share : max(share / 2u, sizes.few), most_rows);
    return FanoutDeal(min(gl_NumWorkGroups.x, fanout_ceiling(rows, first)), first * grain, min(sizes.least, first) * grain);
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

// The launch mode's limit on a deal.
FanoutDeal fanout_fit_deal(FanoutDeal deal, FanoutAllowance allowed);
// The launches that a deal needs room for, to run at full speed.
uint fanout_wanted_launches(FanoutDeal deal, uint window);

// Tells `prepare.comp` how many steps there was room for.
void fanout_note_stop(uint steps) {
    atomicMax(fanout_words[fanout_state(fanout_self.index) + FANOUT_STATE_STOPPED_AFTER], steps + 1u);
}

// What the next pass needs to know of this one. One invocation calls it.
void fanout_record_pass(FanoutGeneration work, uint units_left) {
    fanout_fill_slot(fanout_now(), work, uvec3(units_left, fanout_window, fanout_dealt));
    fanout_clear_slot(fanout_slot(fanout_self.index, fanout_pass_slot(fanout_number() + 1u)));
    fanout_words[fanout_state(fanout_self.index) + FANOUT_STATE_PASSES] = fanout_number() + 1u;
    if (fanout_one_step && fanout_deal.teams == 0u && fanout_window != 0u) {
        fanout_note_stop(0u);
    }
}

bool fanout_has_part_in(FanoutDeal deal) {
    return (fanout_one_step ? 0u : fanout_team) < deal.teams;
}

// One invocation calls it. Sharing the outlets among several would be quicker, but NVIDIA's driver then
// stops joining a subgroup's atomics in the rest of the kernel, which makes sends many times slower.
void fanout_plan_pass(FanoutRows sizes) {
    bool leads = fanout_team == 0u;
    uint number = fanout_number();
    uvec4 extent = fanout_extent(fanout_self.keeper);
    FanoutOutcome before = fanout_outcome_before(fanout_self, number);
    FanoutGeneration work = fanout_generation(fanout_self, number, before, leads);
    uvec2 units = fanout_units(fanout_self.keeper, fanout_pass_slot(number), work.count, fanout_groups_per_record);
    uint units_left = fanout_units_left(work, units);
    uint window = min(units_left, FANOUT_LARGEST_WINDOW);
    fanout_work = work;
    fanout_input = fanout_places(extent, work.hop, work.begin);
    fanout_all_units = units;
    fanout_window = window;
    fanout_full = false;

    FanoutDeal deal = fanout_ample_deal(window, sizes);
    if (FANOUT_OUTLETS != 0 && fanout_has_part_in(deal)) {
        uint wanted = fanout_wanted_launches(deal, window);
        FanoutAllowance allowed = FanoutAllowance(fanout_none, fanout_none);
        for (uint outlet = 0u; outlet < FANOUT_OUTLETS; ++outlet) {
            uint launches = fanout_open_outlet(outlet, before, work, extent, leads, deal.teams, wanted);
            allowed = FanoutAllowance(min(allowed.by_all, launches), outlet == 0u ? launches : allowed.by_first);
        }
        deal = fanout_fit_deal(deal, allowed);
    }
    fanout_deal = deal;
    fanout_dealt = fanout_one_step ? 0u : deal.teams * deal.first_step;
    if (leads) {
        fanout_record_pass(work, units_left);
    }
}

// False if this workgroup has nothing to do.
bool fanout_open_pass(FanoutRows sizes) {
    fanout_pass = fanout_one_step ? fanout_words[fanout_state(fanout_self.index) + FANOUT_STATE_PASS]
                                  : gl_WorkGroupID.y | gl_WorkGroupID.z << 16;
    fanout_team = gl_WorkGroupID.x + (fanout_one_step ? gl_WorkGroupID.y * gl_NumWorkGroups.x : 0u);
    fanout_open_tallies(fanout_team);
    if (gl_LocalInvocationIndex == 0u) {
        fanout_plan_pass(sizes);
    }
    barrier();

    fanout_step_first = 0u;
    fanout_step_end = 0u;
    fanout_records_done = 0u;
    fanout_has_stepped = false;
    fanout_has_stopped = false;
    return fanout_has_part_in(fanout_deal);
}

// The launches that a deal has under way if each of its workgroups runs two rows.
uint fanout_rows_under_way(FanoutDeal deal, uint window, uint grain) {
    uint teams = fanout_one_step ? min(deal.teams, fanout_resident_teams) : deal.teams;
    return min(teams * (fanout_one_step ? deal.first_step : min(deal.first_step, 2u * grain)), window);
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

// Whether a workgroup can have a step after its first.
bool fanout_may_take_more() {
    return !fanout_one_step && fanout_dealt < fanout_window;
}

// Takes the next step, or is false if there is none or no room. Every invocation calls it.
bool fanout_take_step() {
    bool is_first = !fanout_has_stepped;
    fanout_has_stepped = true;
    uint first = fanout_team * fanout_deal.first_step;
    uint step = fanout_deal.first_step;
    if (is_first ? fanout_one_step : fanout_may_take_more()) {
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
                                  : fanout_dealt + atomicAdd(fanout_words[fanout_now() + FANOUT_SLOT_TAKEN], step);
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

void fanout_note_busy_passes(uint passes) {
    atomicMax(fanout_words[fanout_queue_report(fanout_self.keeper) + FANOUT_QUEUE_BUSY_PASSES], passes);
}

// For the host. It comes after the work, which it would otherwise delay.
void fanout_report_pass() {
    uint report = fanout_queue_report(fanout_self.keeper);
    atomicMax(fanout_words[report + FANOUT_QUEUE_PEAK], fanout_work.begin + fanout_work.count + fanout_work.opposite);
    atomicMax(fanout_words[report + FANOUT_QUEUE_LARGEST], fanout_work.count);
    fanout_note_busy_passes(fanout_number() + 1u);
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
                fanout_note_stop(atomicAdd(fanout_words[fanout_now() + FANOUT_SLOT_TAKEN], 0u) / fanout_deal.least_step);
            }
        }
    }
    // Only an unfinished generation needs this, and then the workgroup that took the last step is here.
    bool may_be_unfinished = fanout_has_stopped || fanout_one_step || fanout_window == FANOUT_LARGEST_WINDOW;
    if (gl_LocalInvocationIndex == 0u && may_be_unfinished) {
        atomicMax(fanout_words[fanout_now() + FANOUT_SLOT_DONE], fanout_records_done);
    }
    if (fanout_one_step) {
        fanout_check_loops();
    }
}
