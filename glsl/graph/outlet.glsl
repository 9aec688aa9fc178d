// The queues that a kernel adds to, and the rule that keeps them from overflowing.
//
// A queue's room is split in two. Records fill the first half freely. A workgroup that puts one in the
// second half finishes the step it is on and stops, and steps are sized so that one worst-case step of
// every workgroup fits in that half. So room is certain before user code runs, and costs no atomic.
//
// The glue defines FANOUT_OUTLETS and `fanout_outlet_queues`, the keeper of each.

// The pass word.
uint fanout_pass;

struct FanoutOutlet {
    FanoutPlaces places;
    // The first record of the second half.
    uint threshold;
};

// The launches that the kernel's workgroups may have under way between them, going by all outlets and
// by the first alone.
struct FanoutAllowance {
    uint by_all;
    uint by_first;
};

shared FanoutOutlet fanout_outlets[max(FANOUT_OUTLETS, 1)];
// Whether this workgroup has added to the second half of a queue, and whether this invocation knows it.
shared bool fanout_full;
bool fanout_has_met_full = false;

bool fanout_is_peer(uint keeper) {
    return keeper >= fanout_self.first_peer && keeper < fanout_self.end_peer;
}

// The pass's number within its component.
uint fanout_number() {
    return fanout_hops == 1u ? 0u : fanout_pass_number(fanout_pass);
}

// The word that counts what was added to an outlet. It is worked out each time, since a driver joins a
// subgroup's atomics only if it can tell that they have one address.
uint fanout_counter_of(uint outlet) {
    uint keeper = fanout_outlet_queues[outlet];
    return fanout_is_peer(keeper) ? fanout_slot(keeper, fanout_pass_slot(fanout_number())) + FANOUT_SLOT_PUSHED
                                  : fanout_state(keeper) + FANOUT_STATE_INBOX;
}

#ifdef FANOUT_FAN
// Gives each of so many workgroups a cellar from the free places, and says how many are left.
uint fanout_room_to_spill(uint free, uint teams);
#endif

// The room for the children of `generation`. Each later generation keeps room for one launch, so the
// deepest can always run. Once memory is short the rest is shared out, so that they run wide too.
uint fanout_room_after(FanoutGeneration generation, uint capacity, uint unit, uint teams) {
    uint free = capacity - generation.begin - generation.count - generation.opposite;
#ifdef FANOUT_FAN
    if (fanout_finishes_on_chip) {
        return fanout_room_to_spill(free, teams);
    }
#endif
    uint to_come = fanout_hops - 1u - generation.hop;
    if (generation.children != 0u) {
        return (free - generation.children - (to_come - 1u) * unit) / 2u;
    }
    uint sharers = min(to_come, generation.height == 0u ? 2u : 8u);
    return to_come == 0u ? 0u : unit + (free - to_come * unit) / sharers;
}

// Fills in one outlet, and gives the launches that it has room for. The leader passes the launches that
// it would like to have under way, for the host to grow the queue by.
uint fanout_open_outlet(uint outlet, FanoutOutcome before, FanoutGeneration own, uvec4 own_extent,
                        bool leads, uint teams, uint wanted) {
    uint keeper = fanout_outlet_queues[outlet];
    uint number = fanout_number();
    uvec4 extent = keeper == fanout_self.keeper ? own_extent : fanout_extent(keeper);
    uint allowed;
    uint wish;
    if (fanout_is_peer(keeper)) {
        FanoutGeneration generation =
            keeper == fanout_self.keeper ? own : fanout_generation(fanout_consumer(keeper), number, before, false);
        FanoutPlaces places = fanout_places(extent, generation.hop + 1u, generation.opposite + generation.children);
        uint unit = fanout_table(keeper, FANOUT_TABLE_OWN_UNIT);
        uint room = fanout_room_after(generation, places.capacity, unit, teams);
        uint slot = fanout_slot(keeper, fanout_pass_slot(number));
        fanout_outlets[outlet] = FanoutOutlet(places, fanout_finishes_on_chip ? room : room / 2u);
        if (leads) {
            atomicMax(fanout_words[slot + FANOUT_SLOT_ROOM], room);
        }
        if (leads && generation.children != 0u) {
            fanout_words[fanout_queue_report(keeper) + FANOUT_QUEUE_FILLED] = 1u;
        }
        bool adds_nothing = generation.hop + 1u == fanout_hops;
        allowed = fanout_finishes_on_chip || adds_nothing ? fanout_none : room / unit;
        wish = FANOUT_QUEUE_WANTED_OWN;
#ifdef FANOUT_FAN
        wanted = fanout_ceiling(fanout_ring_size, FANOUT_FAN) * fanout_ceiling(wanted, fanout_lanes);
#endif
    } else {
        uint state = fanout_state(keeper);
        uint room = extent[FANOUT_TABLE_FIRST_ROOM];
        fanout_outlets[outlet] = FanoutOutlet(fanout_places(extent, 0u, 0u), room / 2u);
        // A stamp from this pass does not count, so that every workgroup comes to the same answer.
        uint filled_in = fanout_words[state + FANOUT_STATE_FILLED_IN];
        bool blocked = fanout_words[state + FANOUT_STATE_BUSY] != 0u ||
                       (filled_in != 0u && filled_in != fanout_pass_stamp(fanout_pass));
        allowed = blocked ? 0u : room / fanout_table(keeper, FANOUT_TABLE_UPSTREAM_UNIT);
        wish = FANOUT_QUEUE_WANTED_UPSTREAM;
    }
    if (leads && allowed < wanted) {
        atomicMax(fanout_words[fanout_queue_report(keeper) + wish], wanted);
    }
    return allowed;
}

// Takes the next `count` records of an outlet, and gives the number of the first.
uint fanout_reserve(uint outlet, uint count) {
    uint first = atomicAdd(fanout_words[fanout_counter_of(outlet)], count);
    if (first + count > fanout_outlets[outlet].threshold) {
        fanout_has_met_full = true;
        fanout_full = true;
        if (first <= fanout_outlets[outlet].threshold) {
            uint keeper = fanout_outlet_queues[outlet];
            fanout_words[fanout_state(keeper) + FANOUT_STATE_FILLED_IN] = fanout_pass_stamp(fanout_pass);
            fanout_words[fanout_queue_report(keeper) + FANOUT_QUEUE_FILLED] = 1u;
        }
    }
    return first;
}

// What goes in a record's columns.
struct FanoutMarks {
    uint tag;
    uint groups;
};

// Fills in the columns of a reserved record, and gives the index at which the caller stores it.
uint fanout_enqueue(uint outlet, uint record, FanoutColumns columns, FanoutMarks marks) {
    FanoutPlaces places = fanout_outlets[outlet].places;
    uint place = fanout_place(places, record);
    fanout_write_columns(places, place, columns, marks.tag, marks.groups);
    return places.records + place;
}

// For a workgroup that starts late, and has added nothing yet to learn from.
void fanout_look_for_full_outlets() {
    for (uint outlet = gl_LocalInvocationIndex; outlet < FANOUT_OUTLETS; outlet += fanout_lanes) {
        if (atomicAdd(fanout_words[fanout_counter_of(outlet)], 0u) > fanout_outlets[outlet].threshold) {
            fanout_full = true;
        }
    }
}
