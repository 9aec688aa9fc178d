//! Launches as large as D3D12 allows, and as large as we do.

use fanout::graph::Input;

use crate::common::counters;
use crate::probe::{Probe, assert_all, numbers};
use crate::support;

#[test]
fn a_group_sends_256_records_of_32_kib_in_all_and_a_thread_8_of_128_bytes() -> fanout::Result<()> {
    let gpu = support::gpu();
    let probe = Probe::new(&gpu, "
        struct Eight { uvec4 records[8]; };
        Eight eight(uint first) {
            Eight made;
            for (uint index = 0; index < 8; ++index) made.records[index] = (first + index) * uvec4(1, 3, 5, 7);
            return made;
        }

        #pragma node Wide broadcasting entry size(128) grid(2)
        #pragma output Wide -> Split max(256) ordered
        void Wide(uint index) {
            uint first = 2 * (256 * index + gl_GlobalInvocationID.x);
            for (uint record = first; record < first + 2; ++record) fanout_send(Split, eight(8 * record));
        }

        #pragma node Batched coalescing entry size(128) batch(1) record(uint)
        #pragma output Batched -> Split max(256) ordered
        void Batched(uint count) {
            uint granted = fanout_ask_group(Split, 256);
            for (uint record = gl_LocalInvocationIndex; record < granted; record += 128) {
                fanout_send(Split, eight(8 * (256 * fanout_record(0) + record)));
            }
        }

        #pragma node Split thread
        #pragma output Split -> Check max(8) ordered
        void Split(Eight given) {
            for (uint index = 0; index < 8; ++index) fanout_send(Check, given.records[index]);
        }

        #pragma node Check thread
        void Check(uvec4 record) { atomicAdd(cells[record.x], uint(record == record.x * uvec4(1, 3, 5, 7))); }")?;
    let inputs = [
        Input::records("Wide", &[0u32, 1, 2]),
        Input::records("Batched", &[6u32, 7, 8, 9]),
    ];
    let (cells, report) = probe.run(10 * 256 * 8, &inputs)?;
    assert_all(&cells, 1);
    assert_eq!(
        ["Wide", "Batched", "Split"].map(|node| counters(&report, node).peak_requested_outputs),
        [256, 256, 8]
    );
    assert_eq!(report.findings, []);
    Ok(())
}

#[test]
fn a_launch_sends_4096_records() -> fanout::Result<()> {
    let gpu = support::gpu();
    let probe = Probe::new(
        &gpu,
        "
        #pragma node Single thread entry
        #pragma output Single -> Mark max(4096)
        void Single(uint index) {
            for (uint record = 0; fanout_send(Mark, 4096 * index + record); ++record) {}
        }

        #pragma node Mark thread
        void Mark(uint cell) { atomicAdd(cells[cell], 1); }",
    )?;
    let (cells, report) = probe.run(20 * 4096, &[Input::records("Single", &numbers(20))])?;
    assert_all(&cells, 1);
    let single = counters(&report, "Single");
    assert_eq!(
        (single.refused_outputs, single.peak_requested_outputs),
        (20, 4097)
    );
    Ok(())
}

#[test]
fn a_record_of_32_kib_is_sent_on_from_a_queue_or_a_buffer_and_can_be_an_offender()
-> fanout::Result<()> {
    let gpu = support::gpu();
    let mut probe = Probe::new(&gpu, "
        struct Page { uint groups; uint words[8190]; uint last; };
        layout(std430) buffer Pages { Page pages[]; };

        #pragma node Forward coalescing entry size(8) batch(2) record(Page)
        #pragma output Forward -> Check max(2)
        void Forward(uint count) {
            if (gl_LocalInvocationID.x < count) fanout_send(Check, fanout_record(gl_LocalInvocationID.x));
        }

        #pragma node Fetch thread entry
        #pragma output Fetch -> Check max(1)
        void Fetch(int page) { fanout_send(Check, pages[page]); }

        #pragma node Check broadcasting size(128) grid(groups) max_grid(64) record(Page)
        void Check() {
            uint index = gl_GlobalInvocationID.x;
            uint word = index < 8190 ? fanout_record().words[index] : fanout_record().last + index - 8190;
            atomicAdd(cells[word], uint(word % 8192 == index));
        }")?;
    let page =
        |number: u32, groups: u32| std::iter::once(groups).chain((8192 * number..).take(8191));
    let words: Vec<_> = (0..5)
        .flat_map(|number| page(number, 64))
        .chain(page(0, 65))
        .collect();
    let pages = words.as_chunks::<8192>().0;
    probe.graph.set("pages", &gpu.buffer_from(pages)?)?;
    let inputs = [
        Input::records("Forward", &pages[..3]),
        Input::records("Fetch", &[3, 4, 5]),
    ];
    let (cells, report) = probe.run(5 * 8192, &inputs)?;
    assert_all(&cells, 1);
    let record = &report.offenders[0].record;
    assert!(
        record.starts_with("Page { groups: 65, words: [0, 1, ") && record.ends_with("last: 8190 }"),
        "{record}"
    );
    Ok(())
}

#[test]
fn a_group_fills_a_large_record_in_shared_memory_and_sends_it_on() -> fanout::Result<()> {
    let gpu = support::gpu();
    let probe = Probe::new(&gpu, "
        struct Tile { uvec2 texels[32][32]; };
        shared Tile tile;

        #pragma node Fill broadcasting entry size(32) grid(6)
        #pragma output Fill -> Relay max(1)
        void Fill() {
            for (uint row = 0; row < 32; ++row) {
                tile.texels[row][gl_LocalInvocationID.x] = uvec2(32 * gl_GlobalInvocationID.x + row, 1);
            }
            barrier();
            if (gl_LocalInvocationID.x == 0) fanout_send(Relay, gl_WorkGroupID.x % 2, tile);
        }

        #pragma node Relay[2] broadcasting size(32) grid(32) record(Tile) writable recursion(1)
        #pragma output Relay -> Relay max(1)
        void Relay() {
            uvec2 texel = fanout_record().texels[gl_WorkGroupID.x][gl_LocalInvocationID.x];
            atomicAdd(cells[texel.x], texel.y);
            fanout_record().texels[gl_WorkGroupID.x][gl_LocalInvocationID.x].y = 10;
            if (fanout_last_group() && gl_LocalInvocationID.x == 0) fanout_send(Relay, 0, fanout_record());
        }")?;
    assert_all(&probe.run(6 * 1024, &[Input::empty("Fill", 1)])?.0, 11);
    Ok(())
}

#[test]
#[ignore = "long"]
fn a_node_sends_along_40_outputs() -> fanout::Result<()> {
    let gpu = support::gpu();
    let leaf = |index| {
        format!(
            "
        #pragma node Leaf{index} thread
        #pragma output Root -> Leaf{index} max(1)
        void Leaf{index}(uint weight) {{ atomicAdd(cells[{index}], weight); }}"
        )
    };
    let leaves: String = (0..40).map(leaf).collect();
    let sends: String = (0..40)
        .map(|index| format!("fanout_send(Leaf{index}, weight);"))
        .collect();
    let probe = Probe::new(
        &gpu,
        &format!("{leaves}\n#pragma node Root thread entry\nvoid Root(uint weight) {{ {sends} }}"),
    )?;
    let (cells, report) = probe.run(40, &[Input::records("Root", &numbers(100))])?;
    assert_all(&cells, 4950);
    assert_eq!(counters(&report, "Root").output_records, 4000);
    Ok(())
}

#[test]
fn a_long_chain_of_thread_nodes_is_cut_into_kernels_that_drivers_compile_quickly()
-> fanout::Result<()> {
    let gpu = support::gpu();
    let links = (0..19).map(|node| {
        let (entry, next) = (if node == 0 { "entry" } else { "" }, node + 1);
        format!(
            "#pragma node Link{node} thread {entry}
            #pragma output Link{node} -> Link{next} max(1)
            void Link{node}(uint sum) {{ fanout_send(Link{next}, sum + {next}); }}\n"
        )
    });
    let last = "#pragma node Link19 thread
        void Link19(uint sum) { cells[0] = sum; }";
    let probe = Probe::new(&gpu, &(links.collect::<String>() + last))?;
    let (cells, report) = probe.run(1, &[Input::records("Link0", &[1000u32])])?;
    assert_eq!((cells[0], report.queues.len()), (1190, 2));
    Ok(())
}

#[test]
#[ignore = "long"]
fn a_chain_of_queues_is_longer_than_32_nodes() -> fanout::Result<()> {
    let gpu = support::gpu();
    let link = |index: u32| {
        format!(
            "
        #pragma node Link{index} thread entry
        #pragma output Link{index} -> Link{next} max(1) ordered
        void Link{index}(uvec2 record) {{ fanout_send(Link{next}, record + uvec2(0, {index})); }}",
            next = index + 1
        )
    };
    let links: String = (0..48).map(link).collect();
    let probe = Probe::new(
        &gpu,
        &format!(
            "{links}\n#pragma node Link48 thread\nvoid Link48(uvec2 record) {{ cells[record.x] = record.y; }}"
        ),
    )?;
    let records: Vec<_> = (0..500u32).map(|cell| [cell, 0]).collect();
    assert_all(
        &probe.run(500, &[Input::records("Link0", &records)])?.0,
        47 * 48 / 2,
    );
    Ok(())
}
