use fanout::{Graph, Headless, Input};

fanout::include_structs!("sum.comp");

fn main() -> fanout::Result<()> {
    let gpu = Headless::new()?;
    let sum = gpu.buffer::<u32>(1)?;
    let mut graph = Graph::new(&gpu, &fanout::include_shader!("sum.comp")?)?;
    graph.set("sum", &sum)?;
    let (first, count) = (0, 1000);
    let report = graph.run(&gpu, &[Input::records("Halve", &[Span { first, count }])])?;
    println!("sum: {}\n{report}", gpu.download(&sum)?[0]);
    Ok(())
}
