//! Hop counts over a directed graph, as a cycle of a thread node and a broadcasting node.

mod network;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use examples::views::{Views, require_whole};
use examples::{Outcome, say};
use fanout::AppendBuffer;
use fanout::graph::{Graph, GraphOptions, Input, Memory};

use network::{Network, UNREACHED};

fanout::include_structs!("shortest_paths.comp");

/// Counts the hops from one vertex to all that can be reached from it.
#[derive(Parser)]
struct Arguments {
    /// Directed edges: two whole numbers a line, with `#` comments.
    #[arg(value_name = "EDGES.txt")]
    edges: PathBuf,
    /// The vertex to start from.
    #[arg(long, value_name = "V")]
    from: u64,
    /// The graph's memory. By default it starts small and grows.
    #[arg(long, value_name = "min|BYTES", value_parser = parse_memory)]
    memory: Option<Memory>,
    /// Print the device and the graph's report too.
    #[arg(long)]
    verbose: bool,
    #[command(flatten)]
    views: Views,
}

fn parse_memory(text: &str) -> Result<Memory, &'static str> {
    match text {
        "min" => Ok(Memory::Minimum),
        _ => text
            .parse()
            .map(Memory::Fixed)
            .map_err(|_| "expected `min` or a number of bytes"),
    }
}

fn main() -> ExitCode {
    examples::run(|| shortest_paths(&Arguments::parse()))
}

fn shortest_paths(arguments: &Arguments) -> Outcome {
    let mut network = Network::read(&arguments.edges)?;
    let missing = || {
        format!(
            "no edge of `{}` has vertex {}",
            arguments.edges.display(),
            arguments.from
        )
    };
    let source = network.index_of(arguments.from).ok_or_else(missing)?;
    network.vertices[source].distance = 0;

    let gpu = examples::gpu()?;
    let vertices = gpu.buffer_from(&network.vertices)?;
    let deferred = AppendBuffer::<Arrival>::new(&gpu, network.vertices.len())?;
    let options = GraphOptions {
        memory: arguments.memory.unwrap_or_default(),
        timing: arguments.views.timing(),
        ..Default::default()
    };
    let mut graph = Graph::with_options(
        &gpu,
        &fanout::include_shader!("shortest_paths.comp")?,
        options,
    )?;
    graph.set("vertices", &vertices)?;
    graph.set("targets", &gpu.buffer_from(&network.targets)?)?;
    graph.set("deferred", &deferred)?;

    let mut report = graph.run(
        &gpu,
        &[Input::records(
            "Visit",
            &[Arrival {
                vertex: source as u32,
                distance: 0,
            }],
        )],
    )?;
    // Paths that are longer than the graph's recursion go on from where they stopped.
    loop {
        let arrivals = gpu.run(|recorder| deferred.read(recorder))?.get()?.items;
        if arrivals.is_empty() {
            break;
        }
        gpu.run(|recorder| deferred.reset(recorder))?;
        report.accumulate(graph.run(&gpu, &[Input::records("Visit", &arrivals)])?)?;
    }
    require_whole(&report)?;

    let distances = gpu
        .download(&vertices)?
        .into_iter()
        .map(|vertex| vertex.distance);
    let reached: Vec<_> = distances
        .filter(|&distance| distance != UNREACHED)
        .map(u64::from)
        .collect();
    if arguments.verbose {
        say!("device: {}\n{report}", gpu.name());
    }
    let (farthest, sum) = (
        reached.iter().copied().fold(0, u64::max),
        reached.iter().sum::<u64>(),
    );
    say!("reached {}, farthest {farthest}, sum {sum}", reached.len());
    arguments.views.write(&graph, &report)
}
