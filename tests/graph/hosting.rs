//! A graph in a renderer: the host's descriptor sets, buffer references, and new versions of the shader.

use fanout::graph::{Graph, GraphError, Input};
use fanout::{Error, Histogram1d, Shader};

use crate::common::{compile, counters};
use crate::support::{self, host_set::HostSet};

#[test]
fn nodes_reach_the_hosts_descriptor_set_whatever_its_number() -> fanout::Result<()> {
    let gpu = support::gpu();
    for host_set in [0, 1] {
        let shader = compile(&format!(
            "
            layout(set = {host_set}, binding = 0) buffer Cell {{ uint value; }} heap[2];

            #pragma node Read thread entry
            #pragma output Read -> Write max(1) ordered
            void Read(uint factor) {{ fanout_send(Write, factor * heap[0].value); }}

            #pragma node Write thread
            void Write(uint amount) {{ atomicAdd(heap[1].value, amount); }}"
        ));
        let cells = [gpu.buffer_from(&[7u32])?, gpu.buffer_from(&[100u32])?];
        let host = HostSet::new(&gpu, &cells);
        let mut graph = Graph::new(&gpu, &shader)?;
        // SAFETY: the layout matches the shader's set, and `host` outlives the graph and the frame.
        unsafe { graph.set_host_set(host_set, host.layout, host.set) }?;
        gpu.run(|recorder| {
            cells.iter().try_for_each(|cell| recorder.keep(cell))?;
            graph.record_frame(recorder, &[Input::records("Read", &[1u32, 2, 3])])
        })?;
        assert_eq!(gpu.download(&cells[1])?, [142]);
    }
    Ok(())
}

#[test]
fn a_buffer_reference_travels_in_a_record() -> fanout::Result<()> {
    let gpu = support::gpu();
    let shader = compile(
        "
        #extension GL_EXT_buffer_reference : require
        #extension GL_EXT_buffer_reference_uvec2 : require
        layout(buffer_reference) buffer Words { uint words[]; };
        layout(push_constant) uniform Targets { Words even, odd; };
        // SwiftShader cannot compile a struct that holds a reference, so this one holds its address.
        struct Store { uvec2 target; uint index; };

        #pragma node Choose thread entry
        #pragma output Choose -> Add max(1) ordered
        void Choose(uint value) { fanout_send(Add, Store(value % 2 == 0 ? uvec2(even) : uvec2(odd), value / 2)); }

        #pragma node Add thread
        void Add(Store store) { atomicAdd(Words(store.target).words[store.index], 1); }",
    );
    let graph = Graph::new(&gpu, &shader);
    if !gpu.capabilities().features.buffer_device_address {
        let error = graph.unwrap_err().to_string();
        assert!(error.contains("buffer_device_address"), "{error}");
        return Ok(());
    }
    let (mut graph, even, odd) = (graph?, gpu.buffer::<u32>(3)?, gpu.buffer::<u32>(3)?);
    graph.set("even", &even)?;
    graph.set("odd", &odd)?;
    graph.run(&gpu, &[Input::records("Choose", &[0u32, 1, 1, 4, 3])])?;
    assert_eq!(
        [gpu.download(&even)?, gpu.download(&odd)?],
        [[1, 0, 1], [2, 1, 0]]
    );
    Ok(())
}

#[test]
fn nodes_add_samples_to_a_histogram_directly() -> fanout::Result<()> {
    let gpu = support::gpu();
    let shader = compile(
        "
        #define FANOUT_HISTOGRAM depths
        #include <fanout/histogram.glsl>

        #pragma node Double thread entry recursion(4)
        #pragma output Double -> Double max(2)
        void Double() {
            depths_add(fanout_depth());
            if (fanout_remaining_levels() == 0) return;
            fanout_send(Double);
            fanout_send(Double);
        }",
    );
    let mut graph = Graph::new(&gpu, &shader)?;
    let mut depths = Histogram1d::<u32>::new(&gpu, [4])?;
    depths.bind(&mut graph, "depths")?;
    gpu.run(|recorder| {
        depths.clear(recorder, [0.0..4.0])?;
        graph.record_frame(recorder, &[Input::empty("Double", 3)])
    })?;
    let counts = depths.download(&gpu)?;
    assert_eq!((counts.cells(), counts.above()), (&[3, 6, 12, 24][..], 48));
    Ok(())
}

/// Adds `formula` for each record, in a node that comes after those in `before`.
fn version(before: &str, formula: &str) -> Shader {
    compile(&format!(
        "
        buffer Total {{ uint total; }};
        layout(push_constant) uniform Settings {{ uint scale; }};
        {before}
        #pragma node Add thread entry constants(uint)
        void Add(uint value, uint offset) {{ atomicAdd(total, {formula}); }}"
    ))
}

#[test]
fn a_new_version_keeps_the_values_and_frames_in_flight_keep_the_old_one() -> fanout::Result<()> {
    let gpu = support::gpu();
    let total = gpu.buffer::<u32>(1)?;
    let mut graph = Graph::new(&gpu, &version("", "scale * value + offset"))?;
    graph.set("total", &total)?;
    graph.set("scale", 10u32)?;
    graph.set_constants("Add", 0, &3u32)?;
    let inputs = [Input::records("Add", &[1u32, 2])];
    let mut recorder = gpu.record()?;
    graph.record_frame(&mut recorder, &inputs)?;

    graph.replace(&version(
        "#pragma node New thread entry constants(uvec4)\nvoid New(uvec4 unused) {}",
        "1000 * (scale * value + offset)",
    ))?;
    gpu.submit(recorder)?;
    let report = graph.run(&gpu, &inputs)?;
    assert_eq!(gpu.download(&total)?, [36_036]);
    assert_eq!(
        (
            counters(&report, "Add").launches,
            counters(&report, "New").launches
        ),
        (2, 0)
    );
    Ok(())
}

#[test]
fn a_version_that_cannot_take_over_leaves_the_old_one_running() -> fanout::Result<()> {
    let gpu = support::gpu();
    let total = gpu.buffer::<u32>(1)?;
    let shader = version("", "scale * value");
    let mut graph = Graph::new(&gpu, &shader)?;
    graph.set("total", &total)?;
    graph.set("scale", 10u32)?;

    let kernels = fanout::compile::source(
        "plain.comp",
        "#pragma kernel Plain size(1)\nvoid Plain() {}",
    )?;
    assert!(matches!(
        graph.replace(&kernels),
        Err(Error::Graph(GraphError::NotAGraph { .. }))
    ));
    let wider = compile(
        "buffer Total { uvec4 total[4]; };\n#pragma node Add thread entry\nvoid Add() { total[3].w = 1; }",
    );
    assert!(
        graph
            .replace(&wider)
            .unwrap_err()
            .to_string()
            .to_lowercase()
            .contains("total")
    );

    let mut recorder = gpu.record()?;
    graph.start_job(&mut recorder, &[Input::records("Add", &[4u32])])?;
    assert!(matches!(
        graph.replace(&shader),
        Err(Error::Graph(GraphError::JobInProgress { .. }))
    ));
    gpu.wait(&gpu.submit(recorder)?)?;
    assert_eq!(gpu.download(&total)?, [40]);
    Ok(())
}
