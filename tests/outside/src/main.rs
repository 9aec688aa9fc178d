//! A user's crate, which `scripts/check-outside` builds outside the checkout.

#![forbid(unsafe_code)]

use fanout::graph::{Graph, Input};

fanout::include_structs!("sum.comp");

fn main() -> fanout::Result<()> {
    let gpu = fanout::Headless::new()?;
    let sum = gpu.buffer::<u32>(1)?;
    let mut graph = Graph::new(&gpu, &fanout::include_shader!("sum.comp")?)?;
    graph.set("sum", &sum)?;
    let all = Span {
        first: 0,
        count: 1000,
    };
    graph.run(&gpu, &[Input::records("Halve", &[all])])?;
    println!("sum: {}", gpu.download(&sum)?[0]);
    Ok(())
}
