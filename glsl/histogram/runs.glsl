// Counts the cell that an invocation keeps meeting in a register. Flat image areas, sorted points
// and one overfull bin would otherwise send a whole subgroup's atomics to one address.
// The including file defines `add_run`.

uint run_cell = fanout_absent;
int run_length = 0;

void add_run(uint cell, int amount);

void flush_run() {
    if (run_cell < fanout_above) add_run(run_cell, run_length);
    run_length = 0;
}

// Marks the cells that it has counted as absent. Returns whether that is all of them.
bool take_runs() {
    uint cell = cells[0];
    if (((cell ^ cells[2u % BATCH]) | (cell ^ cells[5u % BATCH]) | (cell ^ cells[7u % BATCH])) != 0u) return false;
    has_reasons = true;
    if (cell != run_cell) flush_run();
    run_cell = cell;
    int taken = 0;
    FOR_BATCH(slot) {
        taken += int(cells[slot] == cell);
        cells[slot] = cells[slot] == cell ? fanout_absent : cells[slot];
    }
    run_length += taken;
    return taken == int(BATCH);
}
