//! Broadcasting nodes: grids, built-in variables, and writable records.

use fanout::graph::{Input, Memory, Offence};

use crate::common::counters;
use crate::probe::{Probe, assert_all, numbers};
use crate::support;

/// `Mark` adds 1 to a cell for each of its groups. `Relay` passes its record on to it.
const MARK_GROUPS: &str = "
    struct Work { uvec3 grid; uint first_cell; };

    #pragma node Relay thread entry
    #pragma output Relay -> Mark max(1)
    void Relay(Work work) { fanout_send(Mark, work); }

    #pragma node Mark broadcasting entry size(1) grid(grid) max_grid(100000, 4, 3)
    void Mark(Work work) {
        uvec3 id = gl_WorkGroupID, count = gl_NumWorkGroups;
        atomicAdd(cells[work.first_cell + id.x + count.x * (id.y + count.y * id.z)], 1);
    }
";

#[test]
fn one_huge_grid_among_many_small_ones_runs_each_group_once() -> fanout::Result<()> {
    let gpu = support::gpu();
    let probe = Probe::new(&gpu, MARK_GROUPS)?;
    let mut records: Vec<_> = (0..100_000u32).map(|cell| [1, 1, 1, cell]).collect();
    records.insert(61_234, [100_000, 1, 1, 100_000]);
    let runs = [
        probe.run(200_000, &[Input::records("Mark", &records)])?,
        probe.run_with(
            Memory::default(),
            200_000,
            &[Input::records("Relay", &records)],
        )?,
    ];
    for (cells, report) in runs {
        assert_all(&cells, 1);
        let mark = counters(&report, "Mark");
        assert_eq!((mark.launches, mark.input_records), (200_000, 100_001));
    }
    Ok(())
}

#[test]
fn an_empty_grid_runs_nothing_and_too_large_a_grid_is_refused() -> fanout::Result<()> {
    let gpu = support::gpu();
    let probe = Probe::new(&gpu, MARK_GROUPS)?;
    for entry in ["Mark", "Relay"] {
        let empty = [
            [0u32, 1, 1, 0],
            [5, 0, 1, 0],
            [5, 2, 0, 0],
            [u32::MAX, 0, u32::MAX, 0],
        ];
        let (cells, report) = probe.run(24, &[Input::records(entry, &empty)])?;
        assert_all(&cells, 0);
        let mark = counters(&report, "Mark");
        assert_eq!(
            (mark.launches, mark.input_records, report.findings.len()),
            (0, 4, 0)
        );

        // The third one's number of groups wraps to 0 in 32 bits.
        let large = [
            [100_001u32, 1, 1, 0],
            [1, 5, 1, 0],
            [65_536, 65_536, 1, 0],
            [1, 1, 4, 0],
            [2, 4, 3, 0],
        ];
        let (cells, report) = probe.run(24, &[Input::records(entry, &large)])?;
        assert_all(&cells, 1);
        assert_eq!(
            (
                counters(&report, entry).refused_outputs,
                counters(&report, "Mark").launches
            ),
            (4, 24)
        );
        let [offender] = &report.offenders[..] else {
            panic!("{:?}", report.offenders)
        };
        assert_eq!(
            (offender.offence, &*offender.node, &*offender.addressee),
            (Offence::GridTooLarge, entry, "Mark")
        );
        assert!(offender.record.starts_with("Work { grid: ("), "{offender}");
    }
    Ok(())
}

#[test]
fn built_in_variables_describe_the_records_own_grid() -> fanout::Result<()> {
    let gpu = support::gpu();
    let probe = Probe::new(&gpu, "
        uint digits(uvec2 id) { return 10 * id.x + id.y; }

        #pragma node Ids broadcasting entry size(2, 2) grid(grid) max_grid(3, 2)
        void Ids(uvec2 grid) {
            uint cell = (grid.x == 3 ? 0 : 24) + gl_GlobalInvocationID.x + 2 * grid.x * gl_GlobalInvocationID.y;
            cells[cell] = 100000 * digits(gl_NumWorkGroups.xy) + 1000 * digits(gl_WorkGroupID.xy)
                + 10 * digits(gl_LocalInvocationID.xy) + gl_LocalInvocationIndex;
        }")?;
    let (cells, _) = probe.run(32, &[Input::records("Ids", &[[3u32, 2], [1, 2]])])?;
    let of_grid = |width: u32| {
        (0..8 * width).map(move |cell| {
            let (x, y) = (cell % (2 * width), cell / (2 * width));
            100_000 * (10 * width + 2)
                + 1000 * (10 * (x / 2) + y / 2)
                + 10 * (10 * (x % 2) + y % 2)
                + x % 2
                + 2 * (y % 2)
        })
    };
    assert_eq!(cells, of_grid(3).chain(of_grid(1)).collect::<Vec<_>>());
    Ok(())
}

#[test]
fn the_last_group_of_a_writable_record_sees_every_groups_writes() -> fanout::Result<()> {
    let gpu = support::gpu();
    let probe = Probe::new(
        &gpu,
        "
        struct Counter { uint groups, total, cell; };

        #pragma node Start thread entry
        #pragma output Start -> Count max(1)
        void Start(uint index) { fanout_send(Count, Counter(1 + index % 5, index, 2 * index)); }

        #pragma node Count broadcasting entry writable size(64) grid(groups) max_grid(512)
        #pragma output Count -> Publish max(1)
        void Count(Counter as_sent) {
            atomicAdd(fanout_record().total, 1);
            if (fanout_last_group() && gl_LocalInvocationIndex == 63) {
                fanout_send(Publish, uvec2(as_sent.cell, fanout_record().total));
            }
        }

        #pragma node Publish thread
        void Publish(uvec2 result) {
            atomicAdd(cells[result.x], result.y);
            atomicAdd(cells[result.x + 1], 1);
        }",
    )?;
    let (cells, _) = probe.run(2, &[Input::records("Count", &[[512u32, 9, 0]])])?;
    assert_eq!(cells, [32_777, 1]);

    let (cells, report) = probe.run(600, &[Input::records("Start", &numbers(300))])?;
    assert_eq!(
        cells,
        (0..300)
            .flat_map(|index| [index + 64 * (1 + index % 5), 1])
            .collect::<Vec<_>>()
    );
    assert!(report.waits > 0, "places in the queue were used again");
    Ok(())
}

#[test]
fn asking_twice_gives_one_answer_and_no_group_is_last_unless_all_ask() -> fanout::Result<()> {
    let gpu = support::gpu();
    let probe = Probe::new(
        &gpu,
        "
        struct Vote { uint groups, absent, cell; };

        #pragma node Poll broadcasting entry writable size(32) grid(groups) max_grid(64)
        void Poll(Vote vote) {
            if (gl_WorkGroupID.x == vote.absent) return;
            bool first = fanout_last_group();
            bool second = fanout_last_group();
            atomicAdd(cells[vote.cell], uint(first) + 1000 * uint(second));
        }",
    )?;
    let votes = Vec::from_iter((0..400u32).map(|cell| [1 + cell % 40, cell % 37, cell]));
    let (cells, _) = probe.run(400, &[Input::records("Poll", &votes)])?;
    let expected = votes
        .iter()
        .map(|[groups, absent, _]| if absent < groups { 0 } else { 32_032 });
    assert_eq!(cells, Vec::from_iter(expected));
    Ok(())
}

#[test]
fn a_writable_node_may_use_scoped_atomics() -> fanout::Result<()> {
    let gpu = support::gpu();
    let probe = Probe::new(
        &gpu,
        "
        #extension GL_KHR_memory_scope_semantics : require

        #pragma node Count broadcasting entry writable size(32) grid(4)
        void Count(uint cell) {
            if (fanout_last_group()) atomicAdd(cells[cell], 1u, gl_ScopeDevice, 0, 0);
        }",
    )?;
    let (cells, _) = probe.run(3, &[Input::records("Count", &[0u32, 1, 2])])?;
    assert_eq!(cells, [32; 3]);
    Ok(())
}

#[test]
#[ignore = "long"]
fn the_largest_grid_runs_each_group_once() -> fanout::Result<()> {
    const GROUPS: u32 = (1 << 24) - 1;
    let gpu = support::gpu();
    let probe = Probe::new(&gpu, "
        void mark(uint group) { atomicAdd(cells[group / 32], 1u << group % 32); }

        #pragma node Row broadcasting entry size(1) grid(groups) max_grid(16777215)
        void Row(uint groups) { mark(gl_WorkGroupID.x); }

        #pragma node Block broadcasting entry size(1) grid(4097, 63, 65)
        void Block() { mark(gl_WorkGroupID.x + 4097 * (gl_WorkGroupID.y + 63 * gl_WorkGroupID.z)); }")?;
    for (node, input) in [
        ("Row", Input::records("Row", &[GROUPS])),
        ("Block", Input::empty("Block", 1)),
    ] {
        let (mut cells, report) = probe.run_with(Memory::Minimum, 1 << 19, &[input])?;
        assert_eq!(counters(&report, node).launches, u64::from(GROUPS));
        assert_eq!(cells.pop(), Some(u32::MAX >> 1));
        assert_all(&cells, u32::MAX);
    }
    Ok(())
}
