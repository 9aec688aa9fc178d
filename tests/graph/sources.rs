//! Where entry records come from: the host, buffers, fields of larger elements, and counts on the GPU.

use fanout::graph::{Input, Memory};
use fanout::{AppendBuffer, Kernels};

use crate::common::counters;
use crate::probe::{Probe, assert_all, numbers};
use crate::support;

const ENTRIES: &str = "
    #pragma node One thread entry
    void One(uint cell) { atomicAdd(cells[cell], 1); }

    #pragma node Point thread entry
    void Point(uvec3 point) { atomicAdd(cells[point.x], point.y * point.z); }

    #pragma node Tick broadcasting entry size(1) grid(2)
    void Tick() { atomicAdd(cells[0], 1); }
";

#[test]
fn no_records_and_a_count_of_zero_run_nothing() -> fanout::Result<()> {
    let gpu = support::gpu();
    let probe = Probe::new(&gpu, ENTRIES)?;
    let (records, zero) = (gpu.buffer_from(&numbers(4))?, gpu.buffer::<u32>(1)?);
    let nothing = [
        Input::records::<u32>("One", &[]),
        Input::buffer("One", &records.slice(..0)?),
        Input::buffer("One", &records).counted(&zero),
        Input::empty("Tick", 0),
        Input::empty("Tick", 9).counted(&zero),
    ];
    for inputs in nothing.chunks(1).chain([&nothing[..], &[]]) {
        let (cells, report) = probe.run(4, inputs)?;
        assert_all(&cells, 0);
        assert!(report.finished && report.findings.is_empty());
        assert!(
            report
                .statistics
                .nodes()
                .all(|(_, counted)| *counted == Default::default())
        );
    }
    Ok(())
}

#[test]
fn records_come_from_any_field_slice_and_count_for_several_entries_at_once() -> fanout::Result<()> {
    let gpu = support::gpu();
    let probe = Probe::new(&gpu, ENTRIES)?;
    let elements: Vec<_> = (0..1000u32)
        .map(|cell| [u32::MAX, 999 - cell, cell, 2, 5])
        .collect();
    let (on_gpu, counts) = (
        gpu.buffer_from(&elements)?,
        gpu.buffer_from(&[u32::MAX, 300, 4])?,
    );
    let inputs = [
        Input::records("One", &elements).field(4),
        // The slices start off the device's alignment, and the record's padding lies past its element.
        Input::buffer("Point", &on_gpu.slice(3..)?)
            .field(8)
            .counted(&counts.slice(1..)?),
        Input::buffer("One", &on_gpu.slice(900..)?).field(8),
        Input::empty("Tick", 50).counted(&counts.slice(2..)?),
    ];
    let (cells, report) = probe.run(1000, &inputs)?;
    let expected = (0..1000).map(|cell| {
        1 + 10 * u32::from((3..303).contains(&cell))
            + u32::from(cell >= 900)
            + 8 * u32::from(cell == 0)
    });
    assert_eq!(cells, expected.collect::<Vec<_>>());
    assert_eq!(report.findings, []);
    Ok(())
}

#[test]
fn a_count_past_its_buffer_is_cut_and_the_excess_is_counted_once() -> fanout::Result<()> {
    let gpu = support::gpu();
    let probe = Probe::new(&gpu, ENTRIES)?;
    let records = gpu.buffer_from(&numbers(600))?;
    for (length, count) in [(500, 501), (500, u32::MAX), (0, 7)] {
        let input =
            Input::buffer("One", &records.slice(..length)?).counted(&gpu.buffer_from(&[count])?);
        let (cells, report) = probe.run(600, &[input])?;
        assert_all(&cells[..length], 1);
        assert_all(&cells[length..], 0);
        assert_eq!(
            counters(&report, "One").refused_outputs,
            u64::from(count) - length as u64
        );
    }
    Ok(())
}

#[test]
fn the_most_inputs_of_one_call_all_arrive_in_the_least_memory() -> fanout::Result<()> {
    let gpu = support::gpu();
    let probe = Probe::new(&gpu, ENTRIES)?;
    let records = numbers(511);
    let inputs: Vec<_> = records
        .chunks(2)
        .map(|pair| Input::records("One", pair))
        .collect();
    assert_all(&probe.run_with(Memory::Minimum, 511, &inputs)?.0, 1);
    Ok(())
}

#[test]
fn a_graph_takes_what_a_kernel_appended_earlier_in_the_frame() -> fanout::Result<()> {
    let gpu = support::gpu();
    let mut probe = Probe::new(&gpu, ENTRIES)?;
    let shader = fanout::compile::source("thirds.comp", "
        #include <fanout/append.glsl>
        FANOUT_APPEND_BUFFER(uint, thirds)
        #pragma kernel Select size(30)
        void Select() { if (gl_GlobalInvocationID.x % 3 == 0) thirds_append(gl_GlobalInvocationID.x / 3); }")?;
    let (thirds, cells) = (
        AppendBuffer::<u32>::new(&gpu, 500)?,
        gpu.buffer::<u32>(500)?,
    );
    let kernels = Kernels::new(&gpu, &shader)?;
    probe.graph.set("cells", &cells)?;
    gpu.run(|recorder| {
        for groups in [20, 5] {
            thirds.reset(recorder)?;
            kernels
                .dispatch(&kernels.find("Select")?)
                .with("thirds", &thirds)
                .groups(recorder, [groups, 1, 1])?;
            probe
                .graph
                .record_frame(recorder, &[Input::appended("One", &thirds)])?;
        }
        Ok(())
    })?;
    assert_eq!(
        gpu.download(&cells)?,
        [vec![2; 50], vec![1; 150], vec![0; 300]].concat()
    );
    Ok(())
}
