// The kernel of a queue of thread nodes: one launch for each invocation.
//
// The glue defines `fanout_run`, which launches the node that a tag names, if it is this kernel's.

FanoutDeal fanout_fit_deal(FanoutDeal deal, FanoutAllowance allowed) {
    return fanout_limited_deal(deal, fanout_lanes, allowed.by_all);
}

uint fanout_wanted_launches(FanoutDeal deal, uint window) {
    return fanout_rows_under_way(deal, window, fanout_lanes);
}

void main() {
    if (!fanout_open_pass(FanoutRows(fanout_lanes, 2u, 2u))) {
        return;
    }
    while (fanout_take_step()) {
        fanout_account(fanout_step_end - fanout_step_first);
        fanout_records_done = fanout_work.cursor.x + fanout_step_end;
        uint first = fanout_work.cursor.x + fanout_step_first;
        for (uint record = first + gl_LocalInvocationIndex; record < fanout_records_done; record += fanout_lanes) {
            uint place = fanout_place(fanout_input, record);
            fanout_run(FANOUT_RECORDS[fanout_input.records + place], fanout_input_tag(place), 0u);
        }
    }
    fanout_close_pass();
}
