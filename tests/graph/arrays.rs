//! Node arrays: members, their constants, and their memory.

use fanout::gpu::Capabilities;
use fanout::graph::{Graph, GraphError, Input, Offence};

use crate::common::{compile, counters};
use crate::probe::{Probe, assert_all, numbers};
use crate::support;

#[test]
fn records_for_missing_members_are_refused_and_the_query_agrees() -> fanout::Result<()> {
    let gpu = support::gpu();
    let probe = Probe::new(&gpu, "
        #pragma node Route thread entry
        #pragma output Route -> Shade max(1)
        void Route(uvec2 order) {
            cells[5 + order.y] = 10 * uint(fanout_has_member(Shade, order.x)) + uint(fanout_send(Shade, order.x, order.y));
        }

        #pragma node Wood thread array(Shade[4]) members(1, 3)
        void Wood(uint cell) { atomicAdd(cells[cell], 100 + fanout_member()); }")?;
    let orders: Vec<_> = (0..5u32).map(|member| [member, member]).collect();
    let (cells, report) = probe.run(10, &[Input::records("Route", &orders)])?;
    assert_eq!(cells, [0, 101, 0, 103, 0, 0, 11, 0, 11, 0]);
    let route = counters(&report, "Route");
    assert_eq!(
        (
            counters(&report, "Wood").launches,
            route.output_records,
            route.refused_outputs
        ),
        (2, 2, 3)
    );

    // Cut to 16 bits, this member would be 1.
    let (cells, report) = probe.run(10, &[Input::records("Route", &[[65_537u32, 2]])])?;
    assert_all(&cells, 0);
    let [offender] = &report.offenders[..] else {
        panic!("{:?}", report.offenders)
    };
    assert_eq!(
        (offender.offence, &*offender.addressee, &*offender.record),
        (Offence::MissingMember, "Shade[65537]", "2")
    );
    Ok(())
}

#[test]
fn members_have_their_own_functions_grids_and_constants() -> fanout::Result<()> {
    let gpu = support::gpu();
    let mut probe = Probe::new(&gpu, "
        struct Finish { vec3 unused; uint weight; };

        #pragma node Classify thread entry constants(uint)
        #pragma output Classify -> Shade max(1)
        void Classify(uint index, uint members) { fanout_send(Shade, index % members); }

        #pragma node Wood broadcasting array(Shade[8]) members(0, 5) size(2, 2) grid(3) constants(uint)
        void Wood(uint weight) { atomicAdd(cells[fanout_member()], weight); }

        #pragma node Metal broadcasting entry array(Shade[8]) members(1 to 3) size(5) grid(1, 2) constants(Finish)
        void Metal(Finish finish) { atomicAdd(cells[fanout_member()], finish.weight); }")?;
    probe.graph.set_constants("Classify", 0, &6u32)?;
    probe.graph.set_constants("Wood", 0, &1u32)?;
    probe.graph.set_constants("Shade", 5, &2u32)?;
    probe.graph.set_constants("Shade", 1, &[0u32, 0, 0, 3])?;
    probe.graph.set_constants("Metal", 3, &[0u32, 0, 0, 4])?;
    let inputs = [
        Input::records("Classify", &[0u32, 1, 2, 3, 4, 5, 6]),
        Input::empty("Shade", 2).member(3),
        Input::empty("Metal", 1),
    ];
    let (cells, report) = probe.run(6, &inputs)?;
    assert_eq!(cells, [2 * 12, 2 * 10 * 3, 0, 3 * 10 * 4, 0, 12 * 2]);
    assert_eq!(
        ["Wood", "Metal"].map(|node| counters(&report, node).launches),
        [3 * 3, 6 * 2]
    );

    let mut error_of = |name, member| match probe.graph.set_constants(name, member, &1u32) {
        Err(fanout::Error::Graph(error)) => error,
        other => panic!("{other:?}"),
    };
    assert!(matches!(
        error_of("Shade", 4),
        GraphError::MissingMember { member: 4, .. }
    ));
    assert!(matches!(
        error_of("Wood", 1),
        GraphError::MissingMember { member: 1, .. }
    ));
    assert!(matches!(
        error_of("Shade", 2),
        GraphError::WrongSize {
            expected: 16,
            given: 4,
            ..
        }
    ));
    Ok(())
}

fn dense_array(members: u32) -> String {
    format!("
        #pragma node Route thread entry
        #pragma output Route -> Bin max(8) ordered
        void Route(uint index) {{ fanout_send(Bin, index % {members}, index); }}

        #pragma node Bin[{members}] coalescing size(4) batch(4) record(uint)
        void Bin(uint count) {{
            uint lane = gl_LocalInvocationIndex;
            if (lane < count) atomicAdd(cells[fanout_record(lane)], uint(fanout_record(lane) % {members} == fanout_member()));
        }}")
}

#[test]
fn an_arrays_memory_does_not_grow_with_its_members() -> fanout::Result<()> {
    let [few, many] = [2, 65_536].map(|members| {
        let shader = compile(&format!(
            "buffer Cells {{ uint cells[]; }};\n{}",
            dense_array(members)
        ));
        Graph::memory_needs(&Capabilities::FLOOR, &shader)
    });
    assert_eq!(few?, many?);
    Ok(())
}

#[test]
fn a_batch_holds_one_members_records_even_in_the_longest_array() -> fanout::Result<()> {
    let gpu = support::gpu();
    let probe = Probe::new(&gpu, &dense_array(65_536))?;
    let records: Vec<_> = numbers(200)
        .into_iter()
        .flat_map(|low| [low, 65_535 - low, 65_536 + low])
        .collect();
    let (cells, _) = probe.run(65_736, &[Input::records("Route", &records)])?;
    assert_all(
        &records
            .iter()
            .map(|&record| cells[record as usize])
            .collect::<Vec<_>>(),
        1,
    );
    assert_eq!(cells.iter().sum::<u32>(), 600);
    Ok(())
}

#[test]
fn a_function_with_batches_of_one_runs_only_its_own_members() -> fanout::Result<()> {
    let gpu = support::gpu();
    let probe = Probe::new(
        &gpu,
        "
        #pragma node Single coalescing entry array(Bin[2]) members(0) size(1) batch(1)
        void Single(uint count) { atomicAdd(cells[0], count); }

        #pragma node Several coalescing entry array(Bin[2]) members(1) size(1) batch(4)
        void Several(uint count) { atomicAdd(cells[1], count); }",
    )?;
    let inputs = [Input::empty("Single", 3), Input::empty("Several", 10)];
    assert_eq!(probe.run(2, &inputs)?.0, [3, 10]);
    Ok(())
}

#[test]
fn a_group_whose_rows_end_inside_a_subgroup_counts_every_send() -> fanout::Result<()> {
    let gpu = support::gpu();
    let probe = Probe::new(
        &gpu,
        "
        #pragma node Single broadcasting entry array(Row[2]) members(0) size(1) grid(1)
        void Single() {}

        #pragma node Wide broadcasting entry array(Row[2]) members(1) size(17, 2) grid(21)
        #pragma output Wide -> Count max(34)
        void Wide() {
            if (fanout_ask_group(Count, 34u) == 34u) fanout_send(Count, gl_LocalInvocationIndex);
        }

        #pragma node Count thread
        void Count(uint lane) { atomicAdd(cells[lane], 1u); }",
    )?;
    let (cells, report) = probe.run(34, &[Input::empty("Wide", 25)])?;
    assert_all(&cells, 25 * 21);
    assert_eq!(counters(&report, "Wide").output_records, 25 * 21 * 34);
    Ok(())
}
