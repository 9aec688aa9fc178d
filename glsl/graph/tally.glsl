// Statistics that a workgroup gathers on chip and adds to memory once, when it ends.
//
// The glue defines FANOUT_SUMS and FANOUT_TALLIES (the sums come first, then the peaks), and
// `fanout_tally_words`, which says where in a shard of counters each one goes.

// A few tallies cost least in registers, where they stay only if every index is a constant.
// Many would crowd out the user's code. So would a few in a branching recursion that is not unrolled
// (it has much code, other queues or large records), and fewer workgroups would then fit a compute unit.
#ifdef FANOUT_HEAVY_RECURSION
#define FANOUT_PRIVATE_TALLIES 0
#else
#define FANOUT_PRIVATE_TALLIES (FANOUT_TALLIES <= 16)
#endif

shared uint fanout_team_tallies[FANOUT_TALLIES];
#if FANOUT_PRIVATE_TALLIES
uint fanout_own_tallies[FANOUT_TALLIES];
#endif

// The first word of the counters that this workgroup adds to. Atomics on one address take turns, so
// neighbouring workgroups use different copies.
uint fanout_shard;
// Units of work since the last flush, which must come before a 32-bit tally can wrap.
uint fanout_unflushed;

void fanout_tally(uint tally, uint amount) {
    if (fanout_statistics && tally != fanout_none) {
#if FANOUT_PRIVATE_TALLIES
        fanout_own_tallies[tally] += amount;
#else
        atomicAdd(fanout_team_tallies[tally], amount);
#endif
    }
}

void fanout_tally_peak(uint tally, uint value) {
    if (fanout_statistics && tally != fanout_none) {
#if FANOUT_PRIVATE_TALLIES
        fanout_own_tallies[tally] = max(fanout_own_tallies[tally], value);
#else
        atomicMax(fanout_team_tallies[tally], value);
#endif
    }
}

// A barrier must follow before the first tally.
void fanout_open_tallies(uint team) {
    fanout_shard = fanout_shards + (team % fanout_shard_count) * fanout_shard_words;
    fanout_unflushed = 0u;
    if (!fanout_statistics) {
        return;
    }
    for (uint tally = gl_LocalInvocationIndex; tally < FANOUT_TALLIES; tally += fanout_lanes) {
        fanout_team_tallies[tally] = 0u;
    }
#if FANOUT_PRIVATE_TALLIES
    [[unroll]] for (uint tally = 0u; tally < FANOUT_TALLIES; ++tally) {
        fanout_own_tallies[tally] = 0u;
    }
#endif
}

uint fanout_word_of(uint tally) {
#if FANOUT_PRIVATE_TALLIES
    // A few comparisons take less time than the first look into a table.
    uint word = 0u;
    [[unroll]] for (uint other = 0u; other < FANOUT_TALLIES; ++other) {
        word = other == tally ? fanout_tally_words[other] : word;
    }
    return word;
#else
    return fanout_tally_words[tally];
#endif
}

// Every invocation calls it. A barrier must follow before the next tally.
void fanout_flush_tallies() {
    if (!fanout_statistics) {
        return;
    }
#if FANOUT_PRIVATE_TALLIES
    [[unroll]] for (uint tally = 0u; tally < FANOUT_TALLIES; ++tally) {
        // Atomics on one word take turns, and in a group node most invocations have nothing to add.
        uint own = fanout_own_tallies[tally];
        if (own != 0u && tally < FANOUT_SUMS) {
            atomicAdd(fanout_team_tallies[tally], own);
        } else if (own != 0u) {
            atomicMax(fanout_team_tallies[tally], own);
        }
        fanout_own_tallies[tally] = 0u;
    }
#endif
    barrier();
    for (uint tally = gl_LocalInvocationIndex; tally < FANOUT_TALLIES; tally += fanout_lanes) {
        uint word = fanout_shard + fanout_word_of(tally);
        if (tally < FANOUT_SUMS) {
            fanout_add_count(word, fanout_team_tallies[tally]);
        } else {
            fanout_raise_peak(word, fanout_team_tallies[tally]);
        }
        fanout_team_tallies[tally] = 0u;
    }
}

// Every invocation calls it with the same number, before that much work.
void fanout_account(uint units) {
    fanout_unflushed += units;
    if (fanout_statistics && fanout_unflushed > FANOUT_LARGEST_STEP) {
        fanout_flush_tallies();
        barrier();
        fanout_unflushed = units;
    }
}
