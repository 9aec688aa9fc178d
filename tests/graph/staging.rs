//! What workgroups send reaches its queues whole, whether or not it waits in shared memory first.

use fanout::graph::Input;

use crate::common::counters;
use crate::probe::{Probe, numbers};
use crate::support;

#[test]
fn groups_that_send_none_few_or_many_records_to_two_queues_lose_none() -> fanout::Result<()> {
    let gpu = support::gpu();
    let probe = Probe::new(
        &gpu,
        "
        struct Rows { uint groups, cell; };

        #pragma node Scatter broadcasting entry size(32) grid(3)
        #pragma output Scatter -> Stack max(32)
        #pragma output Scatter -> Adders max(64) ordered
        void Scatter(uint cell) {
            uint thread = gl_LocalInvocationIndex;
            if (thread >= cell % 33) return;
            fanout_send(Stack, Rows(thread % 3, cell));
            fanout_send(Adders, 0, cell);
            fanout_send(Adders, 1, cell);
        }

        #pragma node Stack broadcasting size(1) grid(groups) max_grid(2)
        void Stack(Rows rows) { atomicAdd(cells[rows.cell], 1); }

        #pragma node AddThousand thread array(Adders[2]) members(0)
        void AddThousand(uint cell) { atomicAdd(cells[cell], 1000); }
        #pragma node AddMillion thread array(Adders[2]) members(1)
        void AddMillion(uint cell) { atomicAdd(cells[cell], 1000000); }",
    )?;
    let (cells, report) = probe.run(200, &[Input::records("Scatter", &numbers(200))])?;
    let of_a_group = |cell: u32| {
        (0..cell % 33)
            .map(|thread| thread % 3 + 1_001_000)
            .sum::<u32>()
    };
    assert_eq!(
        cells,
        Vec::from_iter((0..200).map(|cell| 3 * of_a_group(cell)))
    );
    let senders: u64 = (0..200).map(|cell| 3 * (cell % 33)).sum();
    assert_eq!(counters(&report, "Stack").input_records, senders);
    Ok(())
}

#[test]
fn a_group_that_sends_may_use_nearly_all_shared_memory() -> fanout::Result<()> {
    let gpu = support::gpu();
    let words = (gpu.capabilities().limits.shared_bytes - 512) / 4;
    // The second node shares nothing, and must not be charged for the first's array.
    let probe = Probe::new(
        &gpu,
        &format!(
            "
        shared uint table[{words}];

        #pragma node Share broadcasting entry size(128) grid(1)
        #pragma output Share -> Relay max(1)
        void Share(uint cell) {{
            table[{words} - 1 - gl_LocalInvocationIndex] = cell;
            barrier();
            if (gl_LocalInvocationIndex == 5) fanout_send(Relay, table[{words} - 1]);
        }}

        #pragma node Relay broadcasting size(128) grid(1)
        #pragma output Relay -> Mark max(128) ordered
        void Relay(uint cell) {{ fanout_send(Mark, cell); }}

        #pragma node Mark thread
        void Mark(uint cell) {{ atomicAdd(cells[cell], cell); }}"
        ),
    )?;
    let (cells, _) = probe.run(50, &[Input::records("Share", &numbers(50))])?;
    assert_eq!(cells, Vec::from_iter((0..50).map(|cell| 128 * cell)));
    Ok(())
}
