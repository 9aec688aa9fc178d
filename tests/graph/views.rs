//! A report as text, as a picture and as a trace.

use fanout::gpu::Headless;
use fanout::graph::{Graph, GraphOptions, Input, Memory, Report, Timing};
use serde_json::Value;

use crate::common::{SPREAD_AND_SUM, compile, counters, with_memory};
use crate::support;

/// `Fan` breaks its limit on outputs, `Chain` comes near its limit on depth, and the gauge overflows.
const OVER_THE_LIMIT: &str = "#version 450
    #include <fanout/graph.glsl>
    struct Order { uint leaves, links; };
    #pragma gauge Leaves capacity(8)

    #pragma node Spawn thread entry
    #pragma output Spawn -> Fan max(1)
    #pragma output Spawn -> Chain max(1)
    void Spawn(Order order) {
        fanout_send(Fan, order);
        fanout_send(Chain, order.links);
    }

    #pragma node Fan thread
    #pragma output Fan -> Leaf max(4)
    void Fan(Order order) {
        fanout_report(Leaves, order.leaves);
        for (uint leaf = 0; leaf < order.leaves; ++leaf) fanout_send(Leaf, leaf % 2, leaf);
    }

    #pragma node Leaf[2] broadcasting size(8, 2) grid(3)
    void Leaf(uint leaf) {}

    #pragma node Chain thread recursion(8)
    #pragma output Chain -> Chain max(1)
    void Chain(uint links) { if (links > 0) fanout_send(Chain, links - 1); }
";

fn over_the_limit(gpu: &Headless, name: &str, timing: Timing) -> fanout::Result<(Graph, Report)> {
    let shader = fanout::compile::source(name, OVER_THE_LIMIT)?;
    let mut graph = Graph::with_options(
        gpu,
        &shader,
        GraphOptions {
            timing,
            ..GraphOptions::default()
        },
    )?;
    let report = graph.run(gpu, &[Input::records("Spawn", &[[9u32, 6], [1, 0]])])?;
    Ok((graph, report))
}

#[track_caller]
fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}

#[track_caller]
fn line_with<'a>(text: &'a str, part: &str) -> &'a str {
    text.lines()
        .find(|line| line.contains(part))
        .unwrap_or_else(|| panic!("no `{part}` in:\n{text}"))
}

#[test]
fn the_text_shows_each_finding_once_with_its_offender_and_the_times() {
    let gpu = support::gpu();
    let (_, report) = over_the_limit(&gpu, "orders.comp", Timing::Nodes).unwrap();
    let text = report.to_string();
    assert_eq!(report.findings.len(), 3);
    for finding in &report.findings {
        assert_eq!(text.matches(&finding.text).count(), 1, "{text}");
    }
    assert_holds(
        &text,
        &[
            &report.statistics.to_string(),
            "first offender: Fan, at depth 0",
            "leaves: 9",
            "queue",
            "finished, ",
        ],
    );
    assert_eq!(text.contains("on the GPU"), gpu.capabilities().timestamps);
    assert!(!text.contains("advice"), "{text}");
}

#[test]
fn the_text_of_a_frame_that_dropped_work_says_how_much_and_advises_a_budget() {
    let gpu = support::gpu();
    let options = GraphOptions {
        memory: Memory::Minimum,
        max_passes: 2,
        ..GraphOptions::default()
    };
    let mut graph = Graph::with_options(&gpu, &compile(SPREAD_AND_SUM), options).unwrap();
    graph.set("total", &gpu.buffer::<u32>(1).unwrap()).unwrap();
    graph.set("scale", 1).unwrap();
    gpu.run(|recorder| graph.record_frame(recorder, &[Input::records("Spread", &[1u32; 900])]))
        .unwrap();
    let report = graph.poll().unwrap().unwrap();

    let (left, advised) = (report.left_over, report.advised_memory.unwrap());
    let text = report.to_string();
    assert_holds(
        &text,
        &[
            &format!("unfinished, with {left} records left"),
            &report.findings[0].text,
        ],
    );
    assert_holds(
        &text.replace(',', ""),
        &[&format!("a budget of {advised} bytes")],
    );
    assert_holds(
        line_with(&graph.dot(&report), "<b>Spread</b>"),
        &["#c81e1e"],
    );
}

#[test]
fn the_picture_shows_modes_counts_and_findings_where_they_belong() {
    let gpu = support::gpu();
    let (graph, report) = over_the_limit(&gpu, "orders.comp", Timing::Passes).unwrap();
    let dot = graph.dot(&report);
    let (red, amber, blue) = (
        "[color=\"#c81e1e\"",
        "[color=\"#b45309\"",
        "[color=\"#3e6fa8\"",
    );

    assert_holds(
        line_with(&dot, "<b>Spawn</b>"),
        &["node0 ", blue, ">thread<", ">2 launches<"],
    );
    assert_holds(
        line_with(&dot, "<b>Fan</b>"),
        &["node1 ", red, "first: Fan"],
    );
    assert_holds(
        line_with(&dot, "<b>Leaf</b>"),
        &[
            "node2 ",
            blue,
            "broadcasting, 16 threads",
            "15 launches for 5 records",
        ],
    );
    assert_holds(
        line_with(&dot, "<b>Chain</b>"),
        &["node3 ", amber, "depth 6 of 8"],
    );
    assert_holds(line_with(&dot, "<b>Leaves</b>"), &[red, "peak 9 of 8"]);
    assert_holds(line_with(&dot, "node1 -> array"), &["\" 5 \""]);
    assert_holds(line_with(&dot, "node3 -> node3"), &["\" 6 \""]);
    assert_holds(&dot, &["input0 -> node0", "<b>Leaf[2]</b>"]);
    assert_eq!(
        line_with(&dot, "<b>Leaf</b>").contains("shared with Chain"),
        gpu.capabilities().timestamps
    );
}

#[test]
fn the_picture_says_which_nodes_run_inside_their_sender() {
    let gpu = support::gpu();
    let shader = compile(
        "
        #pragma node First thread entry
        #pragma output First -> Second max(1)
        void First() { fanout_send(Second); }
        #pragma node Second thread
        void Second() {}",
    );
    for (timing, is_shared) in [(Timing::Off, true), (Timing::Nodes, false)] {
        let mut graph = Graph::with_options(
            &gpu,
            &shader,
            GraphOptions {
                timing,
                ..GraphOptions::default()
            },
        )
        .unwrap();
        let report = graph.run(&gpu, &[Input::empty("First", 3)]).unwrap();
        assert_eq!(
            line_with(&graph.dot(&report), "node0 -> node1").contains("same pass"),
            is_shared
        );
    }
}

#[test]
fn a_name_stays_text_in_every_view() {
    const NAME: &str = "a\"</b>&\\N\n\u{1b}é";
    let gpu = support::gpu();
    let (graph, report) = over_the_limit(&gpu, NAME, Timing::Off).unwrap();

    assert_eq!(
        report.to_string().lines().next(),
        Some(r#"a\"</b>&\\N\n\u{1b}é"#)
    );
    assert_holds(
        &graph.dot(&report),
        &[r"<b>a&quot;&lt;/b&gt;&amp;\\N\\n\\u{1b}é</b>"],
    );
    let trace: Value = serde_json::from_str(&report.chrome_trace()).unwrap();
    assert_eq!(trace["traceEvents"][1]["args"]["name"], NAME);
}

#[test]
fn the_trace_has_a_slice_for_each_stage_in_microseconds() {
    let gpu = support::gpu();
    let (_, report) = over_the_limit(&gpu, "orders.comp", Timing::Nodes).unwrap();
    let trace: Value = serde_json::from_str(&report.chrome_trace()).unwrap();
    let slices: Vec<_> = trace["traceEvents"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|event| event["ph"] == "X")
        .collect();

    assert_eq!(slices.len(), report.times.len());
    assert_eq!(
        slices.iter().any(|slice| slice["name"] == "Chain"),
        gpu.capabilities().timestamps
    );
    for (slice, time) in slices.iter().zip(&report.times) {
        let nanoseconds = |field: &str| (slice[field].as_f64().unwrap() * 1000.0).round() as u128;
        assert_eq!(
            (nanoseconds("ts"), nanoseconds("dur")),
            (time.start.as_nanos(), time.duration.as_nanos())
        );
    }
}

#[test]
fn accumulated_reports_add_their_counts_and_follow_each_other_in_time() {
    let gpu = support::gpu();
    let (_, report) = over_the_limit(&gpu, "orders.comp", Timing::Passes).unwrap();
    let mut total = report.clone();
    total.accumulate(report.clone()).unwrap();
    assert_eq!(counters(&total, "Leaf").launches, 30);
    assert_eq!(
        (total.times.len(), total.gpu_time()),
        (
            2 * report.times.len(),
            report.gpu_time().map(|time| 2 * time)
        )
    );

    let other = compile("#pragma node Only thread entry\nvoid Only() {}");
    let other = with_memory(&gpu, &other, Memory::default())
        .run(&gpu, &[])
        .unwrap();
    let before = total.clone();
    assert!(total.accumulate(other).is_err());
    assert_eq!(total, before);
}
