//! Bad input to a graph is a typed error, and records nothing.

use fanout::Error;
use fanout::graph::{Graph, GraphError, Input};

use crate::common::{SPREAD_AND_SUM, compile, spread_sum};
use crate::support;

#[test]
fn each_mistake_is_named_and_leaves_the_graph_usable() -> fanout::Result<()> {
    let gpu = support::gpu();
    let total = gpu.buffer::<u32>(1)?;
    let mut graph = Graph::new(&gpu, &compile(SPREAD_AND_SUM))?;
    let mut recorder = gpu.record()?;
    let good = Input::records("Spread", &[0u32, 1]);

    let wrong_name = graph.set("totl", &total).unwrap_err().to_string();
    assert!(
        wrong_name.contains("totl")
            && wrong_name.contains("total")
            && !wrong_name.contains("fanout_"),
        "{wrong_name}"
    );
    graph.set("scale", 1u32)?;
    let unbound = graph
        .record_frame(&mut recorder, std::slice::from_ref(&good))
        .unwrap_err()
        .to_string();
    assert!(
        unbound.contains("Sum") && unbound.to_lowercase().contains("total"),
        "{unbound}"
    );
    graph.set("total", &total)?;

    let mut error_of = |inputs: &[Input<'_>]| match graph.record_frame(&mut recorder, inputs) {
        Err(Error::Graph(error)) => error,
        other => panic!("{other:?}"),
    };
    let name = "Spread".to_owned();
    assert_eq!(
        error_of(&[good.clone(), Input::records("Sum", &[1u32])]),
        GraphError::UnknownEntry {
            name: "Sum".into(),
            entries: vec![name.clone()]
        }
    );
    assert!(matches!(
        error_of(&[Input::records("Spread", &[[1u32; 3]])]),
        GraphError::WrongSize {
            expected: 4,
            given: 12,
            ..
        }
    ));
    assert!(matches!(
        error_of(&[Input::empty("Spread", 1)]),
        GraphError::WrongSize {
            expected: 4,
            given: 0,
            ..
        }
    ));
    for offset in [2, 12, usize::MAX - 3] {
        let error = error_of(&[Input::records("Spread", &[[1u32; 3]]).field(offset)]);
        assert_eq!(
            error,
            GraphError::BadField {
                name: name.clone(),
                bytes: 4,
                offset,
                stride: 12
            }
        );
    }
    assert!(matches!(
        error_of(&[good.clone().member(1)]),
        GraphError::MissingMember { member: 1, .. }
    ));
    assert_eq!(
        error_of(&[good.clone().counted(&total.slice(..0)?)]),
        GraphError::EmptyCount { name }
    );
    assert_eq!(
        error_of(&vec![good.clone(); 257]),
        GraphError::TooManyInputs {
            given: 257,
            limit: 256
        }
    );
    assert!(matches!(
        graph.set_constants("Sum", 0, &1u32),
        Err(Error::Graph(GraphError::NoConstants { .. }))
    ));

    assert_eq!(recorder.planned(), []);
    graph.record_frame(&mut recorder, &[good])?;
    gpu.wait(&gpu.submit(recorder)?)?;
    assert_eq!(gpu.download(&total)?, [spread_sum(2)]);
    Ok(())
}

#[test]
fn a_shader_of_kernels_is_not_a_graph() -> fanout::Result<()> {
    let gpu = support::gpu();
    let shader = fanout::compile::source(
        "plain.comp",
        "#pragma kernel Plain size(1)\nvoid Plain() {}",
    )?;
    assert!(matches!(
        Graph::new(&gpu, &shader),
        Err(Error::Graph(GraphError::NotAGraph { .. }))
    ));
    Ok(())
}
