//! Irregular trees with known counts and checksums.

use fanout::compile::Compiler;
use fanout::gpu::Headless;
use fanout::graph::{Input, Memory, Report};
use fanout::shader::Shader;

use crate::common::{counters, default_and_minimum, with_memory};
use crate::support;
use crate::tree_model::{ROOT, Tree};

fn shader(depth: u32, option: &str) -> fanout::Result<Shader> {
    let compiler = Compiler::new()
        .include_text("tree.glsl", include_str!("shaders/tree.glsl"))
        .include_text("pcg.glsl", include_str!("shaders/pcg.glsl"));
    Ok(compiler
        .define("DEPTH", depth)
        .define(option, 1)
        .source("tree.comp", include_str!("shaders/tree.comp"))?)
}

/// Gives the report, and the records and checksum.
fn grow(gpu: &Headless, shader: &Shader, memory: Memory) -> fanout::Result<(Report, (u64, u32))> {
    let checksum = gpu.buffer::<u32>(1)?;
    let mut graph = with_memory(gpu, shader, memory);
    graph.set("checksum", &checksum)?;
    let report = graph.run(gpu, &[Input::records("Grow", &[ROOT])])?;
    let records = counters(&report, "Grow").launches;
    assert_eq!(counters(&report, "Grow").output_records, records - 1);
    Ok((report, (records, gpu.download(&checksum)?[0])))
}

#[test]
fn the_model_gives_the_known_answers() {
    let known = [
        (8, false, 1433, 0),
        (16, false, 353_080, 4_164_876_496),
        (64, true, 65, 0),
    ];
    for (depth, is_chain, records, checksum) in known {
        let tree = Tree::grow(depth, is_chain);
        assert_eq!((tree.records(), tree.checksum), (records, checksum));
    }
}

#[test]
fn trees_have_their_counts_and_checksums_at_default_and_minimum_memory() -> fanout::Result<()> {
    let gpu = support::gpu();
    for (depth, known) in [(8, (1433, 0)), (16, (353_080, 4_164_876_496))] {
        for option in ["WITH_LOOP", "WITHOUT_LOOP"] {
            let shader = shader(depth, option)?;
            for memory in default_and_minimum() {
                assert_eq!(
                    grow(&gpu, &shader, memory)?.1,
                    known,
                    "depth {depth}, {option}, {memory:?}"
                );
            }
        }
    }
    Ok(())
}

#[test]
fn a_chain_has_one_record_on_each_level() -> fanout::Result<()> {
    let gpu = support::gpu();
    let shader = shader(64, "IS_CHAIN")?;
    for memory in default_and_minimum() {
        let (report, result) = grow(&gpu, &shader, memory)?;
        assert_eq!(
            (result, counters(&report, "Grow").deepest_recursion),
            ((65, 0), 64)
        );
    }
    Ok(())
}

#[test]
#[ignore = "long"]
fn large_trees_finish_at_default_memory_and_in_16_mib() -> fanout::Result<()> {
    let gpu = support::gpu();
    for (depth, known) in [
        (20, (5_632_225, 3_182_984_173)),
        (23, (45_056_356, 3_122_565_630)),
    ] {
        let shader = shader(depth, "WITH_LOOP")?;
        assert_eq!(grow(&gpu, &shader, Memory::default())?.1, known);
        let (report, result) = grow(&gpu, &shader, Memory::Fixed(16 << 20))?;
        assert_eq!((result, report.memory), (known, 16 << 20));
    }
    Ok(())
}
