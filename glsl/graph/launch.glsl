// One launch of a node: what it may send, and what is counted when it ends.
//
// A thread node that is fused into its sender's pass runs inside the sender's call to `fanout_send`.
// So the launch under way is a value that is saved around that call. Almost all of it is constant
// once the driver has inlined the calls. No loop goes over its budgets: a driver that unrolls one too
// late leaves the launch in memory, and the tallies with it.

const uint fanout_depth_shift = 16u;

// What is fixed about the outputs that share one limit.
struct FanoutBudget {
    uint index;
    uint most;
    // If it is a thread node's and has one output, a send only has to count: the rest can wait for the
    // end of the launch. These are that output's.
    bool laps;
    uint tally;
};

// What is fixed about a node.
struct FanoutNode {
    uint index;
    uint port;
    bool is_group;
    // The depth at which recursion is refused.
    uint last_depth;
    uint launches_tally;
    uint requested_tally;
    uint depth_tally;
};

// What is fixed about one output of a node.
struct FanoutOutput {
    FanoutBudget budget;
    // Whether it stays in the node's cycle, and whether it starts a new lap.
    bool stays;
    bool laps;
    // `fanout_none` if its budget tallies for it.
    uint tally;
};

struct FanoutLaunch {
    FanoutNode node;
    uint member;
    uint depth;
    // The levels that its descendants may still run on chip.
    uint levels;
    // For each budget: the records asked for, and those granted by `fanout_ask` and not yet sent.
    // Whatever was asked for beyond a budget is refused, which is counted when the launch ends.
    uint requested[FANOUT_BUDGETS];
    uint held[FANOUT_BUDGETS];
    // Records asked for on the last level, and others that drew on no budget.
    uint too_deep;
    uint unbudgeted;
    // The refusals that `requested` does not show.
    uvec2 refused;
    // Whether a request was larger than a whole budget.
    bool asked_too_many;
};

FanoutLaunch fanout_launch;

#ifdef FANOUT_GROUP_SENDS
// A group's budgets are shared by its threads.
shared uint fanout_group_requested[FANOUT_BUDGETS];
shared int fanout_group_held[FANOUT_BUDGETS];
shared uint fanout_group_unbudgeted;
// One bit for each kind of offence.
shared uint fanout_group_offences;
#endif

uint fanout_depth() {
    return fanout_launch.depth;
}

uint fanout_remaining_levels() {
    return fanout_launch.node.last_depth - fanout_launch.depth;
}

uint fanout_member() {
    return fanout_launch.member;
}

uint fanout_tag(uint member, uint depth) {
    return depth << fanout_depth_shift | member;
}

uint fanout_tag_depth(uint tag) {
    return tag >> fanout_depth_shift;
}

uint fanout_tag_member(uint tag) {
    return tag & ((1u << fanout_depth_shift) - 1u);
}

// The tag of a queued record of this kernel.
uint fanout_input_tag(uint place) {
    return fanout_tag_column == fanout_none ? 0u : fanout_words[fanout_column(fanout_input, fanout_tag_column, place)];
}

// The depth of a record that is sent now.
uint fanout_depth_along(FanoutOutput along) {
    return along.stays ? fanout_launch.depth + uint(along.laps) : 0u;
}

void fanout_refuse(uint count, uint unbudgeted) {
    fanout_launch.refused = fanout_wide_sum(fanout_launch.refused, uvec2(count, 0u));
    fanout_launch.unbudgeted = fanout_saturating_sum(fanout_launch.unbudgeted, unbudgeted);
}

bool fanout_is_too_deep(FanoutOutput along) {
    return along.laps && fanout_launch.depth >= fanout_launch.node.last_depth;
}

// Adds to what was asked of a budget, and gives what had been before.
uint fanout_request(FanoutOutput along, uint count) {
#ifdef FANOUT_GROUP_SENDS
    if (fanout_launch.node.is_group) {
        return count == 0u ? 0u : atomicAdd(fanout_group_requested[along.budget.index], count);
    }
#endif
    fanout_launch.requested[along.budget.index] += count;
    return fanout_launch.requested[along.budget.index] - count;
}

// Draws on a budget, and gives how many records it granted.
uint fanout_draw(FanoutOutput along, uint count) {
    if (fanout_is_too_deep(along)) {
        fanout_launch.too_deep = fanout_saturating_sum(fanout_launch.too_deep, count);
        return 0u;
    }
    uint asked = min(count, along.budget.most);
    fanout_refuse(count - asked, count - asked);
    fanout_launch.asked_too_many = fanout_launch.asked_too_many || count > asked;
    return min(asked, along.budget.most - min(fanout_request(along, asked), along.budget.most));
}

uint fanout_hold(FanoutOutput along, uint count) {
    uint granted = fanout_draw(along, count);
    fanout_launch.held[along.budget.index] += granted;
    return granted;
}

#ifdef FANOUT_GROUP_ASKS
shared uint fanout_group_granted;

uint fanout_hold_for_group(FanoutOutput along, uint count) {
    barrier();
    if (gl_LocalInvocationIndex == 0u) {
        fanout_group_granted = fanout_draw(along, count);
        fanout_group_held[along.budget.index] = max(fanout_group_held[along.budget.index], 0) + int(fanout_group_granted);
    }
    barrier();
    return fanout_group_granted;
}
#endif

// Uses up a record that was granted earlier, if there is one.
bool fanout_use_held(FanoutOutput along) {
    if (fanout_is_too_deep(along)) {
        return false;
    }
#ifdef FANOUT_ASKS
    if (fanout_launch.held[along.budget.index] != 0u) {
        fanout_launch.held[along.budget.index] -= 1u;
        return true;
    }
#endif
#ifdef FANOUT_GROUP_ASKS
    if (fanout_launch.node.is_group) {
        return atomicAdd(fanout_group_held[along.budget.index], -1) > 0;
    }
#endif
    return false;
}

// Whether one record may be sent. This is `fanout_draw` for one record, with no branch.
bool fanout_grant(FanoutOutput along) {
    bool is_granted = fanout_use_held(along);
    if (!is_granted && along.tally == fanout_none) {
        return fanout_request(along, 1u) < (fanout_is_too_deep(along) ? 0u : along.budget.most);
    }
    if (!is_granted) {
        bool is_too_deep = fanout_is_too_deep(along);
        fanout_launch.too_deep += uint(is_too_deep && fanout_launch.too_deep != fanout_none);
        is_granted = fanout_request(along, uint(!is_too_deep)) < along.budget.most && !is_too_deep;
    }
    fanout_tally(along.tally, uint(is_granted));
    return is_granted;
}

uint fanout_offence(uint kind) {
    return fanout_offences + kind * fanout_offence_words;
}

// Where an offending record goes, as an index into an array of records of this many words.
uint fanout_offender(uint kind, uint record_words) {
    return fanout_ceiling(fanout_offence(kind) + FANOUT_OFFENCE_RECORD, record_words);
}

// Refuses a record that its target cannot take. It draws on no budget, so it costs no other record its
// place. True if the caller should store it as the first of its kind.
bool fanout_reject(FanoutOutput along, uint kind, uint target, uint member) {
    bool was_held = fanout_use_held(along);
    fanout_refuse(1u, uint(!was_held));
    fanout_tally(along.budget.tally, -uint(was_held));
    return fanout_statistics &&
           fanout_is_first_offence(fanout_offence(kind), fanout_launch.node.index, fanout_launch.depth, target, member);
}

// Gives the launch that this one interrupts.
FanoutLaunch fanout_begin_launch(FanoutNode node, uint member, uint depth, uint levels) {
    FanoutLaunch outer = fanout_launch;
    fanout_launch = FanoutLaunch(node, member, depth, levels, FANOUT_NO_REQUESTS, FANOUT_NO_REQUESTS, 0u, 0u, uvec2(0u), false);
    return outer;
}

uint fanout_counter(uint node, uint counter) {
    return fanout_shard + node * fanout_words_per_node + counter;
}

#ifdef FANOUT_GROUP_SENDS
// The first invocation calls it, and a barrier must follow before a launch.
void fanout_clear_group_requests() {
    fanout_group_requested = FANOUT_NO_REQUESTS;
    for (uint budget = 0u; budget < FANOUT_BUDGETS; ++budget) {
        fanout_group_held[budget] = 0;
    }
    fanout_group_unbudgeted = 0u;
    fanout_group_offences = 0u;
}

// Adds what this invocation was refused outside the budgets to the group's.
void fanout_share_refusals() {
    uint unbudgeted = fanout_saturating_sum(fanout_launch.unbudgeted, fanout_launch.too_deep);
    if (unbudgeted != 0u) {
        atomicOr(fanout_group_offences, uint(fanout_launch.asked_too_many) << FANOUT_OFFENCE_TOO_MANY |
                                            uint(fanout_launch.too_deep != 0u) << FANOUT_OFFENCE_TOO_DEEP);
        bool wrapped = atomicAdd(fanout_group_unbudgeted, unbudgeted) > ~unbudgeted;
        fanout_tally_peak(fanout_launch.node.requested_tally, wrapped ? fanout_none : 0u);
    }
}

// Leaves the whole group's requests with its first invocation. It goes between two barriers.
void fanout_gather_group_requests() {
    if (gl_LocalInvocationIndex == 0u) {
        fanout_launch.requested = fanout_group_requested;
        fanout_launch.too_deep = fanout_group_offences >> FANOUT_OFFENCE_TOO_DEEP & 1u;
        fanout_launch.unbudgeted = fanout_group_unbudgeted - min(fanout_group_unbudgeted, fanout_launch.too_deep);
        fanout_launch.asked_too_many = (fanout_group_offences >> FANOUT_OFFENCE_TOO_MANY & 1u) != 0u;
        fanout_clear_group_requests();
    }
}
#endif

bool fanout_speaks_for_launch() {
    return !fanout_launch.node.is_group || gl_LocalInvocationIndex == 0u;
}

// The records that a budget could grant in this launch.
uint fanout_limit_of(FanoutBudget budget) {
    return budget.laps && fanout_remaining_levels() == 0u ? 0u : budget.most;
}

// What a launch asked of its budgets, added up by a call for each.
struct FanoutRequests {
    uint total;
    bool is_over;
};

void fanout_count_requests(inout FanoutRequests requests, FanoutBudget budget) {
    uint requested = fanout_launch.requested[budget.index];
    uint limit = fanout_limit_of(budget);
    requests = FanoutRequests(requests.total + requested, requests.is_over || requested > limit);
    fanout_tally(budget.tally, min(requested, limit) - fanout_launch.held[budget.index]);
}

// Counts the launch. True if something was refused, which `fanout_count_refusals` must count then.
bool fanout_count_launch(FanoutRequests requests) {
    FanoutNode node = fanout_launch.node;
    if (fanout_speaks_for_launch()) {
        fanout_tally(node.launches_tally, 1u);
        fanout_tally_peak(node.requested_tally, requests.total);
        fanout_tally_peak(node.depth_tally, fanout_launch.depth);
    }
    return fanout_statistics && (requests.is_over || (fanout_launch.too_deep | fanout_launch.unbudgeted | fanout_launch.refused.x) != 0u);
}

// What a launch with refusals asked of its budgets, added up in the same way.
struct FanoutExcess {
    uint requested;
    uint too_many;
    bool is_too_deep;
};

void fanout_count_excess(inout FanoutExcess excess, FanoutBudget budget) {
    uint requested = fanout_launch.requested[budget.index];
    uint limit = fanout_limit_of(budget);
    uint over = requested - min(requested, limit);
    excess.requested = fanout_saturating_sum(excess.requested, requested);
    excess.too_many += limit == 0u ? 0u : over;
    excess.is_too_deep = excess.is_too_deep || (limit == 0u && over != 0u);
}

// Gives the offences that the launch was the first to commit, one bit each. The caller stores its record.
uint fanout_count_refusals(FanoutExcess excess) {
    FanoutNode node = fanout_launch.node;
    uint requested = fanout_saturating_sum(excess.requested, fanout_saturating_sum(fanout_launch.unbudgeted, fanout_launch.too_deep));
    bool is_too_deep = excess.is_too_deep || fanout_launch.too_deep != 0u;
    uvec2 refused = fanout_wide_sum(fanout_launch.refused, uvec2(excess.too_many, 0u));
    uint counter = fanout_counter(node.index, fanout_refused_outputs_word);
    fanout_add_count(counter, refused.x);
    if (refused.y != 0u) {
        atomicAdd(fanout_words[counter + 1u], refused.y);
    }
    if (!fanout_speaks_for_launch()) {
        return 0u;
    }
    fanout_tally_peak(node.requested_tally, requested);
    fanout_add_count(fanout_counter(node.index, fanout_refused_recursions_word), uint(is_too_deep));

    uint offences = uint(excess.too_many != 0u || fanout_launch.asked_too_many) << FANOUT_OFFENCE_TOO_MANY |
                    uint(is_too_deep) << FANOUT_OFFENCE_TOO_DEEP;
    uint first = 0u;
    for (; offences != 0u; offences &= offences - 1u) {
        uint kind = findLSB(offences);
        bool is_first = fanout_is_first_offence(fanout_offence(kind), node.index, fanout_launch.depth, node.port, fanout_launch.member);
        first |= uint(is_first) << kind;
    }
    return first;
}
