// The kernel of a broadcasting node. The groups of all its records are numbered in one row, and a step
// is a stretch of that row, so one large grid spreads as well as many small ones.
//
// The glue defines `fanout_is_mine` and `fanout_grid_of`, and `fanout_run`, which launches one group.

FanoutDeal fanout_fit_deal(FanoutDeal deal, FanoutAllowance allowed) {
    return fanout_limited_deal(deal, 1u, allowed.by_all);
}

uint fanout_wanted_launches(FanoutDeal deal, uint window) {
    return fanout_rows_under_way(deal, window, 1u);
}

// The number of the first group of a record, from the sums that `prepare.comp` made.
uvec2 fanout_first_group_of(uint record) {
    uint tile = fanout_tile_start(fanout_input, fanout_columns, record / FANOUT_TILE_RECORDS);
    uint in_tile = fanout_words[fanout_column(fanout_input, fanout_groups_column + 1u, record)];
    return fanout_wide_sum(uvec2(fanout_words[tile], fanout_words[tile + 1u]), uvec2(in_tile, 0u));
}

bool fanout_starts_after(uint record, uvec2 unit) {
    uvec2 first = fanout_first_group_of(min(record, fanout_work.count - 1u));
    return record >= fanout_work.count || first.y > unit.y || (first.y == unit.y && first.x > unit.x);
}

float fanout_wide_to_float(uvec2 value) {
    return float(value.x) + 4294967296.0 * float(value.y);
}

// The record that a unit belongs to, and which of the record's groups it is.
uvec2 fanout_locate(uvec2 unit) {
    if (fanout_groups_per_record != FANOUT_UNEVEN_GRIDS) {
        // Long division by bytes: a grid has fewer than 2^24 groups.
        uint divisor = max(fanout_groups_per_record, 1u);
        if (unit.y == 0u) {
            return uvec2(unit.x / divisor, unit.x % divisor);
        }
        uvec2 result = uvec2(0u, unit.y);
        for (int shift = 24; shift >= 0; shift -= 8) {
            uint part = result.y << 8 | bitfieldExtract(unit.x, shift, 8);
            result = uvec2(result.x << 8 | part / divisor, part % divisor);
        }
        return result;
    }
    // Try where the unit would be if all grids were alike. Then narrow down by quarters, since the
    // three probes of a round wait for memory together.
    float fraction = (fanout_wide_to_float(unit) + 0.5) / fanout_wide_to_float(fanout_all_units);
    uint guess = min(uint(fraction * float(fanout_work.count)), fanout_work.count - 1u);
    uint low = 0u;
    uint high = fanout_work.count;
    for (uvec3 probes = uvec3(guess, guess + 1u, guess + 1u); high - low > 1u;) {
        bvec3 after = bvec3(fanout_starts_after(probes.x, unit), fanout_starts_after(probes.y, unit),
                            fanout_starts_after(probes.z, unit));
        low = !after.z ? probes.z : !after.y ? probes.y : !after.x ? probes.x : low;
        high = after.x ? probes.x : after.y ? probes.y : after.z ? probes.z : high;
        probes = low + (high - low) * uvec3(1u, 2u, 3u) / 4u;
    }
    return uvec2(low, unit.x - fanout_first_group_of(low).x);
}

void fanout_run_step() {
    uvec2 start = fanout_locate(fanout_wide_sum(fanout_work.cursor, uvec2(fanout_step_first, 0u)));
    uint record = start.x;
    uint group = start.y;
    for (uint left = fanout_step_end - fanout_step_first; left != 0u; group = 0u) {
        fanout_input_place = fanout_place(fanout_input, record);
        FANOUT_RECORD value = FANOUT_RECORDS[fanout_input.records + fanout_input_place];
        uint tag = fanout_input_tag(fanout_input_place);
        uint groups = fanout_groups_per_record != FANOUT_UNEVEN_GRIDS
                          ? fanout_groups_per_record
                          : fanout_words[fanout_column(fanout_input, fanout_groups_column, fanout_input_place)];
        // No queued grid is empty, but older lavapipe keeps a subgroup's unused lanes in a loop, loading zeros.
        groups = max(groups, group + 1u);
        uint end = min(groups, group + left);
        left -= end - group;
        record += uint(end == groups);
        if (!fanout_is_mine(fanout_tag_member(tag))) {
            continue;
        }
        fanout_tally(fanout_records_tally, uint(group == 0u && gl_LocalInvocationIndex == 0u));
        fanout_tally(fanout_launches_tally, gl_LocalInvocationIndex == 0u ? end - group : 0u);
        uvec3 grid = fanout_grid_of(value);
        bool is_row = grid.y == 1u && grid.z == 1u;
        uvec3 id = uvec3(group, 0u, 0u);
        if (!is_row && group >= grid.x) {
            id = uvec3(group % grid.x, group / grid.x % grid.y, group / (grid.x * grid.y));
        }
#ifdef FANOUT_WRITABLE
        fanout_groups_in_row = end - group;
        fanout_groups_through = 0u;
#endif
        for (; group < end; ++group) {
            fanout_enter_group(id, grid);
            if (++id.x == grid.x && !is_row) {
                id = id.y + 1u < grid.y ? uvec3(0u, id.y + 1u, id.z) : uvec3(0u, 0u, id.z + 1u);
            }
#ifdef FANOUT_WRITABLE
            fanout_is_through = false;
#endif
            fanout_run(value, tag, 0u);
        }
    }
    fanout_records_done = record;
}

void main() {
    if (!fanout_open_group_pass(1u)) {
        return;
    }
    while (fanout_take_step()) {
        fanout_account(fanout_step_end - fanout_step_first);
        fanout_run_step();
        fanout_end_group_step();
    }
    fanout_close_pass();
}
